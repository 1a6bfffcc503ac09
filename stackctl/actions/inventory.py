"""Installs a shell's inventory. It uses exec, as sshd drops the variables that alerts need."""

import json
from typing import NamedTuple

import yaml

from agent_stack.policies.kube import Manifest, containers_of, name_of, namespace_of, pod_spec_of

from ..errors import Failure
from ..live import LiveStack
from ..live.cluster import Cluster, wait_for
from ..terminal import progress
from .container import ReadyContainer, ready_container
from .inventory_log import InventoryLog

INSTALL_SECONDS = 3600
# A kubelet refreshes a mounted ConfigMap about once a minute.
_MOUNT_SECONDS = 180
_VOLUME = "shell-inventory"
_FILE = "inventory.yaml"
_LOG = "/var/log/cont-init.d/40-shell-inventory.log"


class ShellSidecar(NamedTuple):
    """A shell container as the stack declares it, with its inventory ConfigMap and that mount."""

    deployment: Manifest
    container: str
    inventory: Manifest
    folder: str


def shells(stack: LiveStack) -> dict[str, ShellSidecar]:
    """Returns the containers that mount a shell's inventory, by the name of their Deployment."""
    inventories = {(namespace_of(it), name_of(it)): it for it in stack.rendered("ConfigMap")}
    found = {}
    for deployment in stack.rendered("Deployment"):
        volumes = {it["name"]: it for it in pod_spec_of(deployment).get("volumes", [])}
        for name, container in containers_of(deployment).items():
            for mount in container.get("volumeMounts", []):
                if mount["name"] == _VOLUME:
                    place = namespace_of(deployment), volumes[_VOLUME]["configMap"]["name"]
                    shell = ShellSidecar(deployment, name, inventories[place], mount["mountPath"])
                    found[name_of(deployment)] = shell
    return found


def reconcile(
    cluster: Cluster, shell: ShellSidecar, seconds: float | None
) -> tuple[str, list[str]]:
    """Waits for the deployed inventory to reach the pod, and then runs the image's installer.

    Returns the installer's counts, and a line for each tool that is not in place.
    """
    container = ready_container(cluster, shell.deployment, shell.container)
    wanted = shell.inventory["data"][_FILE]
    if (cluster.live(shell.inventory) or {}).get("data", {}).get(_FILE) != wanted:
        raise Failure("the cluster's inventory is not the stack's: run `pulumi up` first")
    progress(f"Waiting for {shell.container} to see the present inventory")
    wait_for(
        lambda: container.run("cat", f"{shell.folder}/{_FILE}").stdout == wanted,
        "the kubelet to bring the inventory into the pod",
        seconds or _MOUNT_SECONDS,
    )

    progress(f"Installing in {shell.container}")
    done = container.run(f"{shell.container}-reconcile", seconds=seconds or INSTALL_SECONDS)
    see_log = f"To see the installers' output: {container.command_line('tail', '-n', '200', _LOG)}"
    log = InventoryLog.read(done.stdout, yaml.safe_load(wanted))
    if done.exit_status or not log:
        last_line = (done.stdout + done.stderr).strip().rpartition("\n")[2]
        raise Failure(
            f"the run did not end as expected (exit status {done.exit_status}), so no tool counts"
            f" as installed. Its last line: {container.quote(last_line)}\n{see_log}"
        )
    problems = log.failures()
    if inactive := _inactive(container, log.runtimes_not_seen_activated()):
        problems.append(
            "mise has runtimes that are not active, so npm and cargo miss them. Run this, then"
            f" reconcile again: {container.command_line('mise', 'use', '--global', *inactive)}"
        )
    return log.summary, [*problems, see_log] if problems else []


def _inactive(container: ReadyContainer, runtimes: list[str]) -> list[str]:
    """Returns the runtimes, of those given, that mise does not list as globally active."""
    if not runtimes:
        return []
    done = container.run("mise", "ls", "--global", "--json")
    try:
        active = {
            spelling
            for name, versions in json.loads(done.stdout).items()
            for version in versions
            for spelling in (name, f"{name}@{version.get('requested_version')}")
        }
    except (ValueError, AttributeError, TypeError):
        said = container.quote(done.stderr or done.stdout)
        raise Failure(f"cannot tell which runtimes are active, as mise says {said}") from None
    return [each for each in runtimes if each not in active]
