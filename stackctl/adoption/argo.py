"""Finds the Argo CD Applications that manage the stack's objects, and would undo a deploy."""

import json
from collections.abc import Iterator

from agent_stack.policies.kube import Manifest, ObjectName, annotations_of, metadata_of, name_of

from ..changes.impact import listing
from .refusal import Refusal
from .survey import Survey

_TRACKING = "argocd.argoproj.io/tracking-id"
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_RESOURCE = "applications.argoproj.io"


def refusals(survey: Survey) -> Iterator[Refusal]:
    """Yields a refusal for each Application that must first let go of the stack's objects."""
    for application in survey.applications:
        owned = [it for it in survey.present if _owns(application, it, survey)]
        settings = [_manage_setting(survey, subject) for subject in owned]
        if owned and all(settings):
            yield Refusal(
                "shared-object",
                ObjectName.of(application),
                [f"It owns {listing(owned)}. The stack need not manage that."],
                settings=dict.fromkeys(map(str, settings), False),
            )
        elif owned and _manages_other_namespaces(survey, application):
            yield _untrack_objects(survey, application, owned)
        elif owned:
            yield _delete_application(survey, application, owned)
    for parent, names in _recreating_parents(survey):
        if _automated(parent) is not None:
            yield Refusal(
                "argo-cd",
                ObjectName.of(parent),
                [f"It will create {listing(names)} again, which would undo the deploy."],
                commands=(_set_automated_sync(survey, parent, None),),
                advice=_advice_to_resume(survey, parent, names),
            )


def notes(survey: Survey) -> Iterator[str]:
    """Yields a warning for each paused parent that would bring a deleted Application back."""
    for parent, names in _recreating_parents(survey):
        if _automated(parent) is None:
            yield (
                f"{ObjectName.of(parent)} still lists {listing(names)}. Take that out of its"
                " repository before it syncs again, or the old manifests come back."
            )


def owner_of(survey: Survey, subject: ObjectName) -> str | None:
    """Returns the name of the Application that manages the object, if there is one."""
    owners = (it for it in survey.applications if _owns(it, subject, survey))
    return next((name_of(it) for it in owners), None)


def _manages_other_namespaces(survey: Survey, application: Manifest) -> bool:
    return any(it.namespace not in {None, *survey.namespaces} for it in _listed(application))


def _untrack_objects(survey: Survey, application: Manifest, owned: list[ObjectName]) -> Refusal:
    """Tells the user to pause the Application and untrack the objects, so that none is pruned."""
    untrack = (
        survey.kubectl(*(("-n", space) if space else ()), "annotate", kind, name, f"{_TRACKING}-")
        for kind, space, name in owned
    )
    advice = "Then take them out of its repository."
    if _automated(application) is not None:
        resume = _set_automated_sync(survey, application, _automated(application))
        advice += f" After that, resume it: {resume}"
    return Refusal(
        "argo-cd",
        ObjectName.of(application),
        [f"It owns {listing(owned)}, and must stay for the other objects that it has."],
        commands=(_set_automated_sync(survey, application, None), *untrack),
        advice=advice,
    )


def _delete_application(survey: Survey, application: Manifest, owned: list[ObjectName]) -> Refusal:
    """Tells the user to delete the Application in a way that leaves its objects running."""
    subject, metadata = ObjectName.of(application), metadata_of(application)
    causes = [f"It owns {listing(owned)}."]
    if any(it.startswith(_FINALIZER) for it in metadata.get("finalizers", ())):
        causes.append("With its finalizer, deleting it deletes all that it owns, data included.")
    if _automated(application) is not None:
        causes.append("It syncs by itself, and would undo the deploy.")
    if generators := metadata.get("ownerReferences"):
        advice = (
            f"Set spec.syncPolicy.preserveResourcesOnDeletion in {generators[0]['kind']}"
            f" {generators[0]['name']}, wait for the finalizer to go, then stop generating it."
        )
        return Refusal("argo-cd", subject, causes, advice=advice)
    parents = [it for it in _ancestors(survey, subject) if _automated(it) is not None]
    causes += (f"{ObjectName.of(it)} restores any edit to it." for it in parents)
    commands = (
        *(_set_automated_sync(survey, parent, None) for parent in parents),
        _patch(survey, application, {"metadata": {"finalizers": None}}),
        survey.kubectl("-n", str(subject.namespace), "delete", _RESOURCE, subject.name),
    )
    advice = " ".join(_advice_to_resume(survey, parent, [subject.name]) for parent in parents)
    return Refusal("argo-cd", subject, causes, commands=commands, advice=advice)


def _advice_to_resume(survey: Survey, parent: Manifest, names: list[str]) -> str:
    resume = _set_automated_sync(survey, parent, _automated(parent))
    return f"Once {listing(names)} is out of {name_of(parent)}'s repository, resume it: {resume}"


def _manage_setting(survey: Survey, subject: ObjectName) -> str | None:
    """Returns the setting that leaves the object to Argo CD, or None if the stack needs it."""
    resource = survey.declared[subject]
    if "Route" in resource.components and subject.namespace not in survey.namespaces:
        return f"{resource.section}.route.manage"
    return resource.manage_setting


def _recreating_parents(survey: Survey) -> Iterator[tuple[Manifest, list[str]]]:
    """Yields each Application that still lists deleted Applications which had these objects."""
    existing = {name_of(it) for it in survey.applications}
    gone = {_tracking_application(obj) for obj in survey.live.values()} - existing
    for parent in survey.applications:
        listed = {it.name for it in _listed(parent) if it.kind == "Application"}
        if names := sorted(listed & gone):
            yield parent, names


def _ancestors(survey: Survey, subject: ObjectName) -> list[Manifest]:
    """Returns the app-of-apps parents of an Application, outermost first. One may list itself."""
    found: list[Manifest] = []
    waiting = [subject]
    while waiting:
        child = waiting.pop()
        for it in survey.applications:
            if child in _listed(it) and it not in found and ObjectName.of(it) != subject:
                found.insert(0, it)
                waiting.append(ObjectName.of(it))
    return found


def _owns(application: Manifest, subject: ObjectName, survey: Survey) -> bool:
    is_tracked = _tracking_application(survey.live[subject]) == name_of(application)
    return is_tracked or subject in _listed(application)


def _tracking_application(obj: Manifest) -> str:
    """Returns the Application in the tracking annotation, which may be `namespace_name`."""
    tracking = annotations_of(obj).get(_TRACKING, "")
    return tracking.partition(":")[0].rpartition("_")[2]


def _listed(application: Manifest) -> set[ObjectName]:
    """Returns the objects that the Application's status lists as its own."""
    resources = application.get("status", {}).get("resources") or ()
    return {
        ObjectName(it.get("kind"), it.get("namespace") or None, it.get("name")) for it in resources
    }


def _automated(application: Manifest) -> dict[str, object] | None:
    """Returns the Application's automated sync policy, or None if it does not sync by itself."""
    automated = (application.get("spec", {}).get("syncPolicy") or {}).get("automated")
    return None if automated is None or automated.get("enabled") is False else dict(automated)


def _set_automated_sync(survey: Survey, application: Manifest, automated: object) -> str:
    return _patch(survey, application, {"spec": {"syncPolicy": {"automated": automated}}})


def _patch(survey: Survey, application: Manifest, patch: object) -> str:
    _, namespace, name = ObjectName.of(application)
    body = json.dumps(patch, separators=(",", ":"))
    return survey.kubectl("-n", namespace, "patch", _RESOURCE, name, "--type=merge", "-p", body)
