"""Finds a Paperclip that has no admin yet, or that still lets strangers sign up."""

from agent_stack.policies import kube
from agent_stack.policies.kube import Resource
from agent_stack.policies.kube.network.routes import ROUTES, backends

from ...live.sign_up import PROBE, read_probe
from ..check import Check, Findings, Snapshot, failed, note, warning
from ..snapshot import Inconclusive
from ..workloads import LiveWorkload, workloads_where


def examine(paperclip: LiveWorkload, snapshot: Snapshot) -> Findings:
    if paperclip.server.is_down or not (status := read_probe(paperclip.server.run(*PROBE))):
        raise Inconclusive
    if status.has_admin and not status.is_open:
        return
    close = snapshot.fixes.change(paperclip.rendered, "signUp", "closed", "Paperclip's sign_up")
    if status.has_admin:
        yield warning(
            "Sign-up is open, so anyone who reaches it can make an account. Such an account has"
            " no rights until it is invited.",
            note("Closing it restarts Paperclip. `bootstrap-admin --teammate` then adds accounts."),
            close,
        )
    elif not status.is_open:
        cause = "It has no admin yet. Sign-up is closed, so no stranger can make an account."
        yield warning(cause, _bootstrap(paperclip))
    else:
        entry_points = " or ".join(_entry_points(paperclip))
        who = f"reaches it through {entry_points}" if entry_points else "reaches it in the cluster"
        yield (failed if entry_points else warning)(
            f"It has no admin and sign-up is open, so whoever first {who} can become the admin"
            " and run any command in its pod.",
            close,
            _bootstrap(paperclip),
        )


def _bootstrap(paperclip: LiveWorkload) -> str:
    is_alone = len(list(_paperclips(paperclip.snapshot))) == 1
    which = () if is_alone else ("--app", kube.name_of(paperclip.rendered))
    return paperclip.snapshot.fixes.stackctl("bootstrap-admin", *which)


def _entry_points(paperclip: LiveWorkload) -> list[str]:
    """Returns the stack's deployed routes and Services that lead to the server from outside."""
    snapshot = paperclip.snapshot
    ports = paperclip.server.spec.get("ports", [])
    own = {port.get(key) for port in ports for key in ("name", "containerPort")}
    # A shell's Service selects the same pod, but leads to another container.
    services = [
        live
        for live in filter(None, map(snapshot.live, paperclip.services))
        if any(port["targetPort"] in own for port in live["spec"].get("ports", []))
    ]
    names = {(paperclip.namespace, kube.name_of(each)) for each in services}
    routes = [
        live
        for each in snapshot.objects()
        if Resource(each).qualified_kind in ROUTES
        and (live := snapshot.live(each))
        and any((it.namespace, it.service) in names for it in backends(Resource(live)))
    ]
    exposed = [it for it in services if it["spec"].get("type") in ("LoadBalancer", "NodePort")]
    return [kube.describe(each) for each in (*routes, *exposed)]


_paperclips = workloads_where(lambda it: it.is_paperclip)
CHECK = Check("sign-up", _paperclips, examine, "It has an admin, and sign-up is closed.")
