"""Asks the cluster about the things that the engine's preview does not check. It only reads."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_stack.policies import kube
from agent_stack.policies.kube import UNKNOWN, Manifest, Resource, Unreadable, Workload, kinds

from ..changes import Action, Effect, Step
from ..changes.impact import note, rejected
from ..changes.receipts import unearned_receipts
from ..changes.report import UNCHECKED
from ..changes.steps import is_kubernetes_object
from ..live import LiveStack
from ..live.cluster import Kind, Refused
from ..live.fixes import Fixes
from ..live.ownership import awaits_handover, is_pulumis, owners
from . import hand_edits, volumes
from .refusals import EXISTS, without_values


@dataclass(frozen=True)
class Inspection:
    """Checks the steps of a preview against a stack's cluster."""

    stack: LiveStack
    command: str | None = None
    """The command that is deploying the receipt that it has just written, such as `rollback`."""

    def effects(self, step: Step) -> Iterator[Effect]:
        """Yields what the cluster shows about the step, such as an object that exists already."""
        wanted = step.new
        if step.action is Action.SAME or not (wanted and is_kubernetes_object(wanted)):
            return
        try:
            yield from self._effects(step, kube.as_resource(wanted))
        except Refused as error:
            cause = without_values(str(error))
            yield note(f"{UNCHECKED}: {cause}.")
        except Unreadable:
            return  # The review reports an object that it cannot read.

    def _effects(self, step: Step, new: Resource) -> Iterator[Effect]:
        cluster, wanted = self.stack.cluster, new.manifest
        live = cluster.live(wanted) if self._is_named(new) else None
        old = kube.as_resource(step.old) if step.old else None
        # A replacement under a new name creates an object too.
        if live and not (old and old.identity == new.identity):
            yield rejected(f"{EXISTS}; {self._advice_for_existing(new, live)}.")
        elif live and step.action is Action.UPDATE:
            # After the handover, the provider's own dry run reports a conflict.
            if awaits_handover(live) and not self._is_forced(new):
                yield from hand_edits.overwritten(live, wanted)
            yield from hand_edits.removed(live, wanted)
            if new.qualified_kind == kinds.CLAIM:
                yield from volumes.refused_growth(live, new, cluster)
        if live:
            yield from unearned_receipts(live, wanted, self.command)
        if isinstance(new, Workload):
            yield from volumes.unreachable_volumes(old, new, cluster)

    def _is_named(self, new: Resource) -> bool:
        """Whether the object's name, and its namespace if it needs one, are known already."""
        if new.namespace is UNKNOWN or not (new.name and kube.name_of(new.manifest) == new.name):
            return False
        return bool(new.namespace) or not self.stack.cluster.is_namespaced(Kind.of(new.manifest))

    def _is_forced(self, new: Resource) -> bool:
        """Whether the provider will overwrite the fields of other managers in this object."""
        providers = (it for it in self.stack.rendering.resources if it.is_provider)
        flags = [it.inputs.get("enablePatchForce") for it in providers]
        return "true" in (*flags, new.annotations.get("pulumi.com/patchForce"))

    def _advice_for_existing(self, new: Resource, live: Manifest) -> str:
        fixes = Fixes(self.stack.rendering)
        if any(map(is_pulumis, owners(live))):
            way = (
                "Pulumi made it, so unless another stack manages it, put it back in the state with"
                f" `{fixes.stackctl('backend', 'reclaim')}` as docs/recovery.md shows"
            )
        else:
            way = f"take it over with `{fixes.stackctl('adopt')}`"
        setting = self._manage_setting(new)
        return f"{way}, or set {setting} to false to use it as it is" if setting else way

    def _manage_setting(self, new: Resource) -> str | None:
        """Returns the setting that lets the stack use the object without managing it, if any."""
        for resource in self.stack.rendering.resources:
            if Resource(resource.manifest).identity == new.identity:
                if new.qualified_kind == kinds.NAMESPACE and len(resource.components) > 1:
                    return f"{resource.section}.createNamespace"
                return resource.manage_setting
        return None
