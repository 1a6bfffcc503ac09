"""What the cluster says about a step that the engine's preview passes over. It only reads."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.fields import Manifest, Unreadable
from agent_stack.policies.kube.resources import Resource, Workload, as_resource

from ..changes import Action, Effect, Impact, Step
from ..changes.report import UNCHECKED
from ..changes.steps import is_kubernetes_object
from ..live import LiveStack
from ..live.cluster import Refused
from ..live.fixes import Fixes
from ..live.ownership import awaits_handover, is_named, is_pulumis, owners
from . import hand_edits, volumes
from .refusals import EXISTS, safe

# The setting that leaves an object to whoever made it, by the component that declares the object.
_SHARED = {"IpPool": "ipPool.manage", "SecretStore": "secretStore.manage"}


@dataclass(frozen=True)
class Inspection:
    stack: LiveStack

    def effects(self, step: Step) -> Iterator[Effect]:
        wanted = step.new
        if step.action is Action.SAME or not (wanted and is_kubernetes_object(wanted)):
            return
        try:
            yield from self._effects(step, as_resource(wanted, ""))
        except Refused as error:
            cause = safe(str(error))
            yield Effect(Impact.NONE, f"{UNCHECKED}: {cause}.")
        except Unreadable:
            return  # The review reports an object that it cannot read.

    def _effects(self, step: Step, new: Resource) -> Iterator[Effect]:
        cluster, wanted = self.stack.cluster, new.manifest
        live = cluster.live(wanted) if is_named(wanted) else None
        old = as_resource(step.old, "") if step.old else None
        # A replacement under a new name creates an object too.
        if live and not (old and old.identity == new.identity):
            yield Effect(Impact.REJECTED, f"{EXISTS}; {self._way_out(new, live)}.")
        elif live and step.action is Action.UPDATE:
            # Otherwise the provider's own dry run reports the conflict.
            if awaits_handover(live) and not self._is_forced(new):
                yield from hand_edits.overwritten(live, wanted)
            yield from hand_edits.removed(live, wanted)
            if new.qualified_kind == kinds.CLAIM:
                yield from volumes.refused_growth(live, new, cluster)
        if isinstance(new, Workload):
            yield from volumes.left_behind(old if isinstance(old, Workload) else None, new, cluster)

    def _is_forced(self, new: Resource) -> bool:
        providers = (it for it in self.stack.rendering.resources if it.is_provider)
        flags = [it.inputs.get("enablePatchForce") for it in providers]
        return "true" in (*flags, new.annotations.get("pulumi.com/patchForce"))

    def _way_out(self, new: Resource, live: Manifest) -> str:
        fixes = Fixes(self.stack.rendering)
        if any(map(is_pulumis, owners(live))):
            way = (
                "Pulumi made it, so unless another stack manages it, put it back in the state with"
                f" `{fixes.stackctl('backend', 'reclaim')}` as docs/recovery.md shows"
            )
        else:
            way = f"take it over with `{fixes.stackctl('adopt')}`"
        setting = self._setting_to_leave(new)
        return f"{way}, or set {setting} to false to use it as it is" if setting else way

    def _setting_to_leave(self, new: Resource) -> str | None:
        for resource in self.stack.rendering.resources:
            if Resource(resource.inputs, "").identity == new.identity:
                component = resource.components[0]
                if new.qualified_kind == kinds.NAMESPACE and len(resource.components) > 1:
                    return f"{component.lower()}.createNamespace"
                return _SHARED.get(component)
        return None
