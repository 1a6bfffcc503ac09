"""Installs a shell's inventory. By exec: sshd would drop the variables that alerts need."""

import json
from typing import NamedTuple

import yaml

from agent_stack.policies.kube.fields import Manifest

from ..errors import Failure
from ..live import LiveStack
from ..live.cluster import Cluster, wait_for
from ..terminal import progress
from .container import Container, containers_of, ready_container
from .inventory_log import InventoryLog

INSTALL_SECONDS = 3600
# A kubelet refreshes a mounted ConfigMap about once a minute.
_MOUNT_SECONDS = 180
_VOLUME = "shell-inventory"
_FILE = "inventory.yaml"
_LOG = "/var/log/cont-init.d/40-shell-inventory.log"


class Shell(NamedTuple):
    """As rendered."""

    deployment: Manifest
    container: str
    inventory: Manifest
    folder: str

    @property
    def application(self) -> str:
        return str(self.deployment["metadata"]["name"])


class Outcome(NamedTuple):
    summary: str
    problems: list[str]


def shells(stack: LiveStack) -> list[Shell]:
    config_maps = {each["metadata"]["name"]: each for each in stack.rendered("ConfigMap")}
    return [
        Shell(each, container["name"], config_maps[volume["configMap"]["name"]], mount["mountPath"])
        for each in stack.rendered("Deployment")
        for volume in each["spec"]["template"]["spec"].get("volumes", [])
        for container in containers_of(each)
        for mount in container.get("volumeMounts", [])
        if mount["name"] == volume["name"] == _VOLUME
    ]


def reconcile(cluster: Cluster, shell: Shell, seconds: float | None) -> Outcome:
    container = ready_container(cluster, shell.deployment, shell.container)
    wanted = shell.inventory["data"][_FILE]
    if (cluster.live(shell.inventory) or {}).get("data", {}).get(_FILE) != wanted:
        raise Failure("the cluster's inventory is not the stack file's: run `pulumi up` first")
    progress(f"Waiting for {shell.container} to see the present inventory")
    wait_for(
        lambda: container.run("cat", f"{shell.folder}/{_FILE}").stdout == wanted,
        "the kubelet to bring the inventory into the pod",
        seconds or _MOUNT_SECONDS,
    )

    progress(f"Installing in {shell.container}")
    done = container.run(f"{shell.container}-reconcile", seconds=seconds or INSTALL_SECONDS)
    see_log = f"The installers' own words: {container.command_line('tail', '-n', '200', _LOG)}"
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
    return Outcome(log.summary, [*problems, see_log] if problems else [])


def _inactive(container: Container, runtimes: list[str]) -> list[str]:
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
