"""Finds an External Secrets that is so old that it can overwrite a write-once Secret."""

import re

from agent_stack.policies.kube import Manifest, describe, labels_of
from agent_stack.policies.kube.image_reference import parse_image

from ...live.cluster import DEPLOYMENT
from ..check import Check, Findings, Snapshot, note
from ..controllers import Controller, controllers
from .prerequisites import ID, OLDEST_EXTERNAL_SECRETS, unmet

_SUBJECT = "External Secrets"
_VERSION = re.compile(r"v?(\d+)\.(\d+)\.(\d+)")


def _externals(snapshot: Snapshot) -> list[tuple[str, list[Manifest]]]:
    rendered = snapshot.objects("ExternalSecret")
    return [(_SUBJECT, rendered)] if rendered else []


def examine(externals: list[Manifest], snapshot: Snapshot) -> Findings:
    snapshot.require_served(externals[0])
    found = controllers("external-secrets", snapshot, DEPLOYMENT)
    known = [(version, each.workload) for each in found if (version := _version_of(each))]
    need = f"The stack needs {OLDEST_EXTERNAL_SECRETS} or newer."
    if known and (oldest := min(known, key=lambda it: it[0]))[0] < _parsed(OLDEST_EXTERNAL_SECRETS):
        is_at_risk = any(it["spec"].get("refreshPolicy") == "CreatedOnce" for it in externals)
        risk = " An older one can overwrite a write-once Secret, such as the database's password."
        yield unmet(
            "failed" if is_at_risk else "warning",
            f"{describe(oldest[1])} runs version {'.'.join(map(str, oldest[0]))}. {need}"
            + risk * is_at_risk,
            note("Upgrade External Secrets before you deploy."),
        )
    elif not found or len(known) < len(found):
        why = "neither its image nor its labels name one" if found else "no Deployment runs it"
        yield unmet(
            "warning",
            f"Its version was not checked, as {why}. {need}",
            note("Find its controller, and check the version yourself:"),
            snapshot.fixes.kubectl("get", "deployments", "--all-namespaces", "-o", "wide"),
        )


def _version_of(controller: Controller) -> tuple[int, ...]:
    """Returns the version in the image's tag. Only with no tag does the chart's label count."""
    labels = labels_of(controller.workload)
    tag = parse_image(controller.container.get("image", "")).tag
    return _parsed(tag or labels.get("app.kubernetes.io/version", ""))


def _parsed(text: str) -> tuple[int, ...]:
    found = _VERSION.match(text)
    return tuple(map(int, found.groups())) if found else ()


CHECK = Check(ID, _externals, examine, f"It is {OLDEST_EXTERNAL_SECRETS} or newer.")
