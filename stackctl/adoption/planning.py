"""From a survey to a plan. A pure function."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agent_stack.policies import check
from agent_stack.policies.config import Config
from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.objects import ObjectName

from ..changes import Action, Change, Impact, Report, review
from ..changes.edits import Edit
from ..changes.effects.containers import is_paperclip
from ..changes.impact import listing
from ..live.hold import POINT
from . import argo, claims, containers, keys
from .comparison import compare, edits_of
from .ownership import MANAGER, rivals
from .refusal import Consent, Refusal
from .remedies import changed_uid, remedies
from .survey import Survey


@dataclass(frozen=True)
class Plan:
    survey: Survey
    refusals: list[Refusal]
    sealed: list[ObjectName]
    """Secrets to make immutable."""
    imported: list[ObjectName]
    handed_over: dict[ObjectName, str]
    """Each object whose fields move, with the manager that gets them."""
    changes: list[Change]
    """What the deploy then does."""
    notes: list[str]


def plan_adoption(survey: Survey, consent: Consent, config: Config) -> Plan:
    steps = compare(survey)
    edits = {s: it for s, it in edits_of(steps, config).items() if s in survey.present}
    reviewed = {id(edit.step): containers.without_retiring(edit) for edit in edits.values()}
    report = review([reviewed.get(id(it), it) for it in steps], config, accepted=consent.tokens)
    refusals = [
        *_being_deleted(survey),
        *_being_restored(survey),
        *_dropped(survey),
        *argo.refusals(survey),
        *claims.still_mounted(survey),
        *_unsafe_changes(survey, edits, report),
        *keys.missing_passwords(survey),
        *keys.changed_signing_secret(survey, edits),
        *containers.unretired(edits, consent.retired),
        *(() if consent.migration else containers.migrations(survey, edits)),
        *_policy_errors(survey, config),
    ]
    managers = {it: _manager(survey, it) for it in survey.present}
    return Plan(
        survey,
        refusals,
        sealed=keys.unsealed(survey),
        imported=[it for it in survey.present if it not in survey.recorded],
        handed_over={
            subject: manager
            for subject, manager in managers.items()
            if rivals(survey.live[subject], survey.declared[subject].inputs, manager)
        },
        changes=[it for it in report.changes if it.subject in survey.declared],
        notes=[*_container_notes(edits), *claims.unexplained(survey), *argo.notes(survey)],
    )


def _manager(survey: Survey, subject: ObjectName) -> str:
    return survey.recorded[subject].field_manager if subject in survey.recorded else MANAGER


def _being_deleted(survey: Survey) -> Iterator[Refusal]:
    for subject in survey.present:
        if "deletionTimestamp" in survey.live[subject]["metadata"]:
            advice = "That cannot be undone. Restart nothing until its data is copied elsewhere."
            cause = "It is being deleted, and a restart may be all that this waits for."
            yield Refusal("being-deleted", str(subject), [cause], advice=advice)


def _being_restored(survey: Survey) -> Iterator[Refusal]:
    """The handover would take `replicas` from the restore, which holds the server stopped."""
    for subject in survey.present:
        if POINT in survey.live[subject]["metadata"].get("annotations", {}):
            cause = "A restore is unfinished, and a deploy could start it on half of its data."
            advice = f"Let it end, or run `stackctl restore --app {subject.name}` on this stack."
            yield Refusal("restore-unfinished", str(subject), [cause], advice=advice)


def _dropped(survey: Survey) -> Iterator[Refusal]:
    """As when a setting changes between an import and the deploy. An adoption deletes nothing."""
    for subject, recorded in survey.recorded.items():
        if subject not in survey.declared:
            yield Refusal(
                "dropped",
                str(subject),
                ["Pulumi's state has it and the stack does not, so the deploy would delete it."],
                commands=(shlex.join(["pulumi", "state", "delete", "--force", str(recorded.urn)]),),
                advice="That leaves it in the cluster. To delete it, use `pulumi up` instead.",
            )


def _unsafe_changes(
    survey: Survey, edits: Mapping[ObjectName, Edit], report: Report
) -> Iterator[Refusal]:
    effects = {change.subject: change.effects for change in report.changes}
    blockers = {blocker.subject: blocker for blocker in report.blockers}
    for subject, edit in edits.items():
        blocking = [it for it in effects.get(subject, ()) if it.impact.blocks]
        causes = [*(it.reason for it in blocking), *changed_uid(edit)]
        if not causes:
            continue
        if settings := remedies(survey, subject, edit):
            yield Refusal("unsafe-change", str(subject), causes, settings=settings)
            continue
        # Only the user can tell that data which no setting keeps in reach is not needed.
        is_refused = any(it.impact is Impact.REJECTED for it in blocking)
        may_accept = edit.action is Action.UPDATE and subject.kind != kinds.CLAIM and not is_refused
        blocker = blockers.get(subject) if may_accept else None
        if not (blocker and blocker.accepted):
            advice = f"Keep the live values with patches.{subject.kind}/{subject.name}."
            if blocker:
                advice += f" If that data is not needed, add --accept {blocker.token}"
            yield Refusal("unsafe-change", str(subject), causes, advice=advice)


def _policy_errors(survey: Survey, config: Config) -> Iterator[Refusal]:
    """The pack would stop the deploy, but only after the objects had changed hands."""
    for finding in check([it.inputs for it in survey.declared.values()], config).findings:
        if finding.level == "error":
            subject = ObjectName(finding.kind, finding.namespace, finding.name)
            yield Refusal(finding.rule, str(subject), [finding.message], advice=finding.fix)


def _container_notes(edits: Mapping[ObjectName, Edit]) -> Iterator[str]:
    for subject, edit in edits.items():
        if names := containers.retiring(edit):
            yield f"{subject} loses {listing(names)}."
        for process, old, new in containers.new_images(edit):
            if not is_paperclip(process):
                yield f"Container {process.name} goes from {old} to {new}, which may be older."
