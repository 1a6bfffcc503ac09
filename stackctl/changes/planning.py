"""Predicts, with no engine or state, the steps that take one set of objects to another."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from agent_stack.policies.kube import Manifest, Resource

from ..project.resources import PulumiResource
from ..project.urns import Urn
from .impact import listing, note, rejected
from .normal_form import normal_form
from .property_paths import differ_at, with_old_value
from .replacement import immutable_fields, refusal_to_change, replacing_fields
from .steps import Action, Step, is_provider

_MOVED = rejected(
    "Its URN changes and its name does not, so Pulumi tries to create what exists, and deletes it"
    " if that succeeds; give the resource an alias."
)
_OTHER_CLUSTER = note(
    "Its provider names another cluster, so it is deleted here and created there."
)
_NOT_AN_OBJECT = note("It is not a Kubernetes object, so what goes with it was not checked.")
_HIDDEN_CHANGE = note(
    "A secret value or an input of another provider changes, and its effect was not checked."
)


def plan(
    old: Sequence[PulumiResource], new: Sequence[PulumiResource], default_namespace: str = "default"
) -> list[Step]:
    """Returns a step for each object. Objects are paired by URN or alias, and then by name."""

    def read(declared: PulumiResource) -> Resource:
        return Resource(declared.manifest, default_namespace)

    by_urn, old, new = _pair(old, new, _urns)
    by_name, old, new = _pair(old, new, lambda it: [read(it).identity])
    steps = [
        *(_step_for_same_urn(was, now, default_namespace) for was, now in by_urn),
        *(_step_for_same_name(was, now, default_namespace) for was, now in by_name),
        *(_remove(was) for was in old),
        *(Step(None, now.manifest, Action.CREATE) for now in new),
    ]
    # A provider is not a Kubernetes object, so only a change to one is of interest.
    return [it for it in steps if (it.old and it.new) or not is_provider(it.old or it.new)]


def _urns(declared: PulumiResource) -> Iterator[Hashable]:
    """Yields the resource's URNs without the stack, so that two stacks can be compared."""
    return (Urn.parse(urn)._replace(stack="") for urn in (declared.urn, *declared.aliases) if urn)


def _pair(
    old: Sequence[PulumiResource],
    new: Sequence[PulumiResource],
    keys: Callable[[PulumiResource], Iterable[Hashable]],
) -> tuple[list[tuple[PulumiResource, PulumiResource]], list[PulumiResource], list[PulumiResource]]:
    """Returns the pairs, and what is left of each side. An old resource has only its first key."""
    waiting: dict[Hashable, deque[PulumiResource]] = defaultdict(deque)
    for was in old:
        waiting[next(iter(keys(was)), None)].append(was)
    pairs = []
    for now in new:
        if queue := next(filter(None, map(waiting.get, keys(now))), None):
            pairs.append((queue.popleft(), now))
    paired = {id(resource) for pair in pairs for resource in pair}
    old, new = ([it for it in side if id(it) not in paired] for side in (old, new))
    return pairs, old, new


def _remove(was: PulumiResource) -> Step:
    action = Action.FORGET if was.retain_on_delete else Action.DELETE
    notes = () if was.is_kubernetes_object else (_NOT_AN_OBJECT,)
    return Step(was.manifest, None, action, protected=was.protect, notes=notes)


def _step_for_same_urn(was: PulumiResource, now: PulumiResource, default_namespace: str) -> Step:
    """Returns the step of one Pulumi resource. The provider compares inputs as they are written."""
    old, new, ignored = was.manifest, now.manifest, []
    for path in now.ignore_changes:
        if differ_at(old, new, path):
            new = with_old_value(new, old, path)
            ignored.append(path)
    reason = f"Pulumi is told to ignore {listing(ignored)}, so that edit is not applied."
    notes = [note(reason)] if ignored else []
    forcing = replacing_fields(Resource(old, default_namespace), now.provider)
    paths = tuple(it for it in (*forcing, *now.replace_on_changes) if differ_at(old, new, it))
    moves = _is_other_cluster(was.provider, now.provider)
    if changes_unseen := _hidden_inputs(was) != _hidden_inputs(now):
        notes.append(_HIDDEN_CHANGE)
    if not (paths or moves):
        is_same = old == new and not changes_unseen
        return Step(old, new, Action.SAME if is_same else Action.UPDATE, notes=tuple(notes))
    notes += [_OTHER_CLUSTER] if moves and not is_provider(new) else []
    # Dropping the flag in the same change lets a replacement through.
    return Step(old, new, Action.REPLACE, paths, was.protect and now.protect, tuple(notes))


def _step_for_same_name(was: PulumiResource, now: PulumiResource, default_namespace: str) -> Step:
    """Returns the step of one Kubernetes object whose URN has changed, or that has none."""
    old, new = was.manifest, now.manifest
    if is_provider(new):
        return _step_for_same_urn(was, now, default_namespace)
    if was.urn and now.urn:
        action = Action.UPDATE if was.retain_on_delete else Action.REPLACE
        return Step(old, new, action, protected=was.protect, notes=(_MOVED,))
    if old == new:
        return Step(old, new, Action.SAME)
    live, wanted = Resource(old, default_namespace), Resource(new, default_namespace)
    paths = tuple(it for it in immutable_fields(live) if differ_at(old, new, it))
    if paths:
        forms = normal_form(live), normal_form(wanted)
        paths = tuple(it for it in paths if differ_at(*forms, it))
    if not paths:
        return Step(old, new, Action.UPDATE)
    return Step(old, new, Action.REPLACE, paths, notes=(refusal_to_change(paths),))


def _hidden_inputs(resource: PulumiResource) -> object:
    """Returns the inputs that the resource's manifest does not show."""
    has_manifest = resource.is_kubernetes_object or resource.is_provider
    return list(resource.secrets) if has_manifest else resource.inputs


def _is_other_cluster(old: Manifest, new: Manifest) -> bool:
    """Whether the change to a provider's settings makes Pulumi replace all its objects."""
    is_pinned = old.get("clusterIdentifier") and new.get("clusterIdentifier")
    keys = ["clusterIdentifier"] if is_pinned else ["context", "cluster", "kubeconfig"]
    return any(old.get(key) != new.get(key) for key in keys)
