"""A secret store that reads from another place gives other values under the same keys."""

from collections.abc import Iterator
from typing import Any

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.pods.contents import contents
from agent_stack.policies.kube.pods.process import Process
from agent_stack.policies.kube.resources import Resource

from ..edits import Edit
from ..impact import Effect, Impact, listing
from .anchors import VARIABLES
from .backups import PASSWORD
from .containers import processes_of
from .keys import is_generated

KINDS = ("ClusterSecretStore.external-secrets.io", "SecretStore.external-secrets.io")
_ACCESS = ("auth", "caBundle", "caProvider")


def repointed(edit: Edit) -> Iterator[Effect]:
    if not (edit.old and edit.new) or _place(edit.old) == _place(edit.new):
        return
    lasting = [
        name
        for workload in edit.before.of_kind(*kinds.POD_MAKERS)
        for process in processes_of(workload, edit.before)
        for name in (*VARIABLES, PASSWORD)
        if _is_from(edit.old, process, name)
    ]
    if lasting:
        yield Effect(
            Impact.DATA_LOSS,
            f"It reads from another place: unless that has the same {listing(lasting)}, the data"
            " that depends on the old value is out of reach.",
        )
    else:
        yield Effect(Impact.NONE, "It reads from another place, so its Secrets may get new values.")


def _place(store: Resource) -> dict[tuple[str, str], Any]:
    provider = store["spec"]["provider"]
    return {
        (name, key): value
        for name in provider.mapping()
        for key, value in provider[name].mapping().items()
        if key not in _ACCESS
    }


def _is_from(store: Resource, process: Process, variable: str) -> bool:
    if not (secret := process.environment()[variable].secret):
        return False
    name, key = secret
    makers = contents(kinds.SECRET, name, process.workload.namespace, process.index).makers
    return any(
        it["spec"]["secretStoreRef"]["name"].value == store.name and not is_generated(it, key)
        for it in makers
    )
