"""Changes that make a server trust more peers, or give a pod more access to its node."""

from collections.abc import Callable, Iterator

from agent_stack.policies.kube import Resource, Workload
from agent_stack.policies.kube.addresses import EVERYWHERE, added_networks, parse_network
from agent_stack.policies.kube.network.servers import split_list
from agent_stack.policies.kube.pods.pod_security import ENFORCE
from agent_stack.policies.kube.pods.process import Process

from ..edits import Edit
from ..impact import Effects, exposure, listing
from .containers import kept_containers

_NAMED_RANGES = {
    "loopback": ("127.0.0.0/8", "::1"),
    "linklocal": ("169.254.0.0/16", "fe80::/10"),
    "uniquelocal": ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
    "true": EVERYWHERE,
    "false": (),
    "0": (),
}
_LEVELS = ["restricted", "baseline", "privileged"]
_UNSAFE_VALUES = {
    ("PAPERCLIP_DEPLOYMENT_MODE", "local_trusted"): "Paperclip no longer asks anyone to log in.",
    ("PAPERCLIP_DEPLOYMENT_EXPOSURE", "public"): "Paperclip's hostname guard is switched off.",
}

ReadVariable = Callable[[str], tuple[str | None, str | None]]
"""Returns the old and the new value of the variable with this name."""


def trusted_proxies(setting: str | None) -> list[str]:
    """Returns the networks that a `TRUST_PROXY` value covers, as Express reads it."""
    # A count of hops trusts the nearest peer, whoever that is.
    return [
        network
        for it in split_list(setting)
        for network in _NAMED_RANGES.get(it, EVERYWHERE if it.isdecimal() else [it])
    ]


def config_map(edit: Edit) -> Effects:
    """Reports variables in a ConfigMap that widen what Paperclip trusts."""
    old, new = edit.old, edit.new
    if old and new:
        yield from _variables(lambda it: (old["data"][it].text(), new["data"][it].text()))


def workload(edit: Edit) -> Effects:
    """Reports new access to the node, and variables that widen what Paperclip trusts."""
    had, has = edit.read_both(_node_access)
    if has - had:
        yield exposure(f"Its pods get {listing(has - had)}.")
    # If `env` and `envFrom` are unchanged, a new value is in a ConfigMap and is reported there.
    if any(".env" in field.path for field in edit.fields):
        for was, now in kept_containers(edit):
            yield from _variables(_reader(was, now))


def pod_security(edit: Edit) -> Effects:
    """Reports a namespace whose enforced Pod Security level is lowered."""
    if edit.old and edit.new:
        levels = (it["metadata"]["labels"][ENFORCE] for it in (edit.old, edit.new))
        was, now = (it.text(_LEVELS[-1]) for it in levels)
        if was in _LEVELS and now in _LEVELS[_LEVELS.index(was) + 1 :]:
            yield exposure(f"Pod Security is lowered from {was} to {now}.")


def _reader(was: Process, now: Process) -> ReadVariable:
    old, new = was.environment(), now.environment()
    return lambda name: (old[name].presumed, new[name].presumed)


def _variables(read: ReadVariable) -> Effects:
    for name in ("TRUST_PROXY", "CLAUDE_LOGIN_TRUSTED_PROXIES"):
        if wider := list(filter(parse_network, added_networks(*map(trusted_proxies, read(name))))):
            yield exposure(f"{name} now believes headers from {listing(wider)}.")
    was, now = map(split_list, read("PAPERCLIP_ALLOWED_HOSTNAMES"))
    if any(map(_is_outside_name, set(now) - set(was))):
        yield exposure("Paperclip answers to a new host name.")
    old, new = read("PAPERCLIP_AUTH_DISABLE_SIGN_UP")
    if old == "true" != new:
        yield exposure("Anyone who reaches Paperclip can now create an account.")
    for (name, unsafe), reason in _UNSAFE_VALUES.items():
        old, new = read(name)
        if old != unsafe == new:
            yield exposure(reason)


def _is_outside_name(host: str) -> bool:
    """Returns False for an address or an in-cluster name, which is reported on its Service."""
    return "." in host and not parse_network(host) and not host.endswith((".svc", ".cluster.local"))


def _node_access(resource: Resource) -> Iterator[str]:
    if not isinstance(resource, Workload):
        return
    yield from (key for key in ("hostNetwork", "hostPID", "hostIPC") if resource.pod[key].flag())
    for container in resource.containers:
        if container["securityContext"]["privileged"].flag():
            yield "a privileged container"
        for port in container["ports"]:
            if number := port["hostPort"].integer(0):
                yield f"the node's port {number}"
