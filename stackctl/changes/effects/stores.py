"""Changes to secret stores. One that reads from elsewhere has other values for the same keys."""

from typing import Any

from agent_stack.policies.kube import Resource, kinds
from agent_stack.policies.kube.pods.contents import contents
from agent_stack.policies.kube.pods.process import Process

from ..edits import Edit
from ..impact import Effects, data_loss, listing, note
from .backups import PASSWORD
from .containers import processes_of
from .data_settings import VARIABLES
from .secret_keys import is_generated

KINDS = ("ClusterSecretStore.external-secrets.io", "SecretStore.external-secrets.io")
_LOGIN_SETTINGS = ("auth", "caBundle", "caProvider")


def new_source(edit: Edit) -> Effects:
    """Reports a store that reads from elsewhere, as a loss if stored data depends on its keys."""
    if not (edit.old and edit.new) or _source(edit.old) == _source(edit.new):
        return
    data_keys = [
        name
        for workload in edit.before.of_kind(*kinds.POD_MAKERS)
        for process in processes_of(workload, edit.before)
        for name in (*VARIABLES, PASSWORD)
        if _is_from(edit.old, process, name)
    ]
    if data_keys:
        yield data_loss(
            f"It reads from another place: unless that has the same {listing(data_keys)}, the data"
            " that depends on the old value is out of reach."
        )
    else:
        yield note("It reads from another place, so its Secrets may get new values.")


def _source(store: Resource) -> dict[tuple[str, str], Any]:
    """Returns the provider's settings that say where it reads from, and not how it logs in."""
    provider = store["spec"]["provider"]
    return {
        (name, key): value
        for name in provider.mapping()
        for key, value in provider[name].mapping().items()
        if key not in _LOGIN_SETTINGS
    }


def _is_from(store: Resource, process: Process, variable: str) -> bool:
    """Returns whether the container's variable gets its value from this store."""
    if not (secret := process.environment()[variable].secret):
        return False
    name, key = secret
    makers = contents(kinds.SECRET, name, process.workload.namespace, process.index).makers
    return any(
        it["spec"]["secretStoreRef"]["name"].value == store.name and not is_generated(it, key)
        for it in makers
    )
