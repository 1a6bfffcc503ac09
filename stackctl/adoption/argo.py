"""Argo CD undoes a deploy for as long as one of its Applications has the objects."""

import json
from collections.abc import Iterator

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import ObjectName

from ..changes.impact import listing
from .refusal import Refusal
from .survey import Survey, subject_of

_TRACKING = "argocd.argoproj.io/tracking-id"
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_RESOURCE = "applications.argoproj.io"
_SHARED = {"IpPool": "ipPool.manage", "SecretStore": "secretStore.manage"}


def refusals(survey: Survey) -> Iterator[Refusal]:
    for application in survey.applications:
        owned = [it for it in survey.present if _owns(application, it, survey)]
        settings = [_setting_to_leave(survey, subject) for subject in owned]
        if owned and all(settings):
            yield Refusal(
                "shared-object",
                str(subject_of(application)),
                [f"It owns {listing(map(str, owned))}. The stack need not manage that."],
                settings=dict.fromkeys(map(str, settings), False),
            )
        elif owned and _has_other_duties(survey, application):
            yield _take_out(survey, application, owned)
        elif owned:
            yield _release(survey, application, owned)
    for parent, names in _returning(survey):
        if _automated(parent) is not None:
            yield Refusal(
                "argo-cd",
                str(subject_of(parent)),
                [f"It will create {listing(names)} again, which would undo the deploy."],
                commands=(_sync(survey, parent, None),),
                advice=_resuming(survey, parent, names),
            )


def notes(survey: Survey) -> Iterator[str]:
    for parent, names in _returning(survey):
        if _automated(parent) is None:
            yield (
                f"{subject_of(parent)} still lists {listing(names)}. Take that out of its"
                " repository before it syncs again, or the old manifests come back."
            )


def owner_of(survey: Survey, subject: ObjectName) -> str | None:
    owners = (it for it in survey.applications if _owns(it, subject, survey))
    return next((it["metadata"]["name"] for it in owners), None)


def _has_other_duties(survey: Survey, application: Manifest) -> bool:
    return any(it.namespace not in {None, *survey.namespaces} for it in _listed(application))


def _take_out(survey: Survey, application: Manifest, owned: list[ObjectName]) -> Refusal:
    """Paused and with no tracking annotation, so that leaving the repository prunes nothing."""
    untrack = (
        survey.kubectl(*(("-n", space) if space else ()), "annotate", kind, name, f"{_TRACKING}-")
        for kind, space, name in owned
    )
    advice = "Then take them out of its repository."
    if _automated(application) is not None:
        advice += f" After that, resume it: {_sync(survey, application, _automated(application))}"
    return Refusal(
        "argo-cd",
        str(subject_of(application)),
        [f"It owns {listing(map(str, owned))}, and must stay for the other objects that it has."],
        commands=(_sync(survey, application, None), *untrack),
        advice=advice,
    )


def _release(survey: Survey, application: Manifest, owned: list[ObjectName]) -> Refusal:
    subject, metadata = subject_of(application), application["metadata"]
    causes = [f"It owns {listing(map(str, owned))}."]
    if any(it.startswith(_FINALIZER) for it in metadata.get("finalizers", ())):
        causes.append("With its finalizer, deleting it deletes all that it owns, data included.")
    if _automated(application) is not None:
        causes.append("It syncs by itself, and would undo the deploy.")
    if makers := metadata.get("ownerReferences"):
        advice = (
            f"Set spec.syncPolicy.preserveResourcesOnDeletion in {makers[0]['kind']}"
            f" {makers[0]['name']}, wait for the finalizer to go, then stop generating it."
        )
        return Refusal("argo-cd", str(subject), causes, advice=advice)
    parents = [it for it in _ancestors(survey, subject) if _automated(it) is not None]
    causes += (f"{subject_of(it)} restores any edit to it." for it in parents)
    commands = (
        *(_sync(survey, parent, None) for parent in parents),
        _patch(survey, application, {"metadata": {"finalizers": None}}),
        survey.kubectl("-n", str(subject.namespace), "delete", _RESOURCE, subject.name),
    )
    advice = " ".join(_resuming(survey, parent, [subject.name]) for parent in parents)
    return Refusal("argo-cd", str(subject), causes, commands=commands, advice=advice)


def _resuming(survey: Survey, parent: Manifest, names: list[str]) -> str:
    resume = _sync(survey, parent, _automated(parent))
    name = parent["metadata"]["name"]
    return f"Once {listing(names)} is out of {name}'s repository, resume it: {resume}"


def _setting_to_leave(survey: Survey, subject: ObjectName) -> str | None:
    """None for an object that the stack cannot do without."""
    components = survey.components_of(subject)
    if "Route" in components and subject.namespace not in survey.namespaces:
        return f"{survey.section_of(subject)}.route.manage"
    return _SHARED.get(components[0])


def _returning(survey: Survey) -> Iterator[tuple[Manifest, list[str]]]:
    """Each Application that still lists deleted ones, which had some of these objects."""
    existing = {it["metadata"]["name"] for it in survey.applications}
    gone = {_tracker(obj) for obj in survey.live.values()} - existing
    for parent in survey.applications:
        listed = {it.name for it in _listed(parent) if it.kind == "Application"}
        if names := sorted(listed & gone):
            yield parent, names


def _ancestors(survey: Survey, subject: ObjectName) -> list[Manifest]:
    """Outermost first, since each restores the next. One may list itself."""
    found: list[Manifest] = []
    waiting = [subject]
    while waiting:
        child = waiting.pop()
        for it in survey.applications:
            if child in _listed(it) and it not in found and subject_of(it) != subject:
                found.insert(0, it)
                waiting.append(subject_of(it))
    return found


def _owns(application: Manifest, subject: ObjectName, survey: Survey) -> bool:
    is_tracked = _tracker(survey.live[subject]) == application["metadata"]["name"]
    return is_tracked or subject in _listed(application)


def _tracker(obj: Manifest) -> str:
    """Outside Argo CD's own namespace, an Application is written `namespace_name`."""
    tracking: str = obj["metadata"].get("annotations", {}).get(_TRACKING, "")
    return tracking.partition(":")[0].rpartition("_")[2]


def _listed(application: Manifest) -> set[ObjectName]:
    resources = application.get("status", {}).get("resources") or ()
    return {
        ObjectName(it.get("kind"), it.get("namespace") or None, it.get("name")) for it in resources
    }


def _automated(application: Manifest) -> dict[str, object] | None:
    automated = (application.get("spec", {}).get("syncPolicy") or {}).get("automated")
    return None if automated is None or automated.get("enabled") is False else dict(automated)


def _sync(survey: Survey, application: Manifest, automated: object) -> str:
    return _patch(survey, application, {"spec": {"syncPolicy": {"automated": automated}}})


def _patch(survey: Survey, application: Manifest, patch: object) -> str:
    _, namespace, name = subject_of(application)
    body = json.dumps(patch, separators=(",", ":"))
    return survey.kubectl("-n", namespace, "patch", _RESOURCE, name, "--type=merge", "-p", body)
