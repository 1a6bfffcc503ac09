"""Makes the plan of an adoption from a survey, without any further request."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agent_stack.policies import check
from agent_stack.policies.config import Config
from agent_stack.policies.kube import ObjectName, is_terminating, kinds

from ..changes import Action, Change, Impact, Report, review
from ..changes.edits import Edit, Side
from ..changes.effects.containers import is_paperclip
from ..changes.impact import listing
from ..live.hold import unfinished_command
from . import argo, claims, containers, keys
from .comparison import compare
from .ownership import MANAGER, competing_managers
from .refusal import Consent, Refusal
from .remedies import changed_uid, remedies
from .survey import Survey


@dataclass(frozen=True)
class Plan:
    """What an adoption would do, and the refusals that stop it."""

    survey: Survey
    refusals: list[Refusal]
    made_immutable: list[ObjectName]
    """The Secrets to make immutable, so that nothing can overwrite them."""
    imported: list[ObjectName]
    """The objects to import into Pulumi's state."""
    handed_over: dict[ObjectName, str]
    """Each object whose fields move, with the manager that gets them."""
    changes: list[Change]
    """The changes that the deploy then makes."""
    notes: list[str]


def plan_adoption(survey: Survey, consent: Consent, config: Config) -> Plan:
    """Returns the plan. It changes nothing."""
    steps = compare(survey)
    before, after = Side(config, {}), Side(config, {})
    every = [Edit(step, before, after) for step in steps]
    by_name = {ObjectName.of(it.old.manifest): it for it in every if it.old and it.new}
    edits = {subject: it for subject, it in by_name.items() if subject in survey.present}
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
    return Plan(
        survey,
        refusals,
        made_immutable=keys.overwritable_secrets(survey),
        imported=[it for it in survey.present if it not in survey.recorded],
        handed_over=dict(_handovers(survey)),
        changes=[it for it in report.changes if it.subject in survey.declared],
        notes=[*_container_notes(edits), *claims.uncompared_workloads(survey), *argo.notes(survey)],
    )


def _handovers(survey: Survey) -> Iterator[tuple[ObjectName, str]]:
    """Yields each object whose fields must move, with the field manager that gets them."""
    for subject, resource in survey.present.items():
        manager = survey.recorded[subject].field_manager if subject in survey.recorded else MANAGER
        if competing_managers(survey.live[subject], resource.inputs, manager):
            yield subject, manager


def _being_deleted(survey: Survey) -> Iterator[Refusal]:
    for subject in survey.present:
        if is_terminating(survey.live[subject]):
            advice = "That cannot be undone. Restart nothing until its data is copied elsewhere."
            cause = "It is being deleted, and a restart may be all that this waits for."
            yield Refusal("being-deleted", subject, [cause], advice=advice)


def _being_restored(survey: Survey) -> Iterator[Refusal]:
    """Refuses during a restore, which keeps the server stopped by owning its `replicas`."""
    for subject in survey.present:
        if command := unfinished_command(survey.live[subject]):
            cause = f"A {command} is unfinished, and a deploy could start it on half of its data."
            advice = f"Let it end, or run `stackctl {command} --app {subject.name}` on this stack."
            yield Refusal("restore-unfinished", subject, [cause], advice=advice)


def _dropped(survey: Survey) -> Iterator[Refusal]:
    """Refuses if the deploy would delete something, as after an import and a changed setting."""
    for subject, recorded in survey.recorded.items():
        if subject not in survey.declared:
            yield Refusal(
                "dropped",
                subject,
                ["Pulumi's state has it and the stack does not, so the deploy would delete it."],
                commands=(shlex.join(["pulumi", "state", "delete", "--force", str(recorded.urn)]),),
                advice="That leaves it in the cluster. To delete it, use `pulumi up` instead.",
            )


def _unsafe_changes(
    survey: Survey, edits: Mapping[ObjectName, Edit], report: Report
) -> Iterator[Refusal]:
    """Refuses each change that blocks, with the settings that would avoid it."""
    effects = {change.subject: change.effects for change in report.changes}
    blockers = {blocker.subject: blocker for blocker in report.blockers}
    for subject, edit in edits.items():
        blocking = [it for it in effects.get(subject, ()) if it.impact.blocks]
        causes = [*(it.reason for it in blocking), *changed_uid(edit)]
        if not causes:
            continue
        has_settings = len(survey.declared[subject].components) > 1
        if has_settings and (settings := remedies(survey, subject, edit)):
            yield Refusal("unsafe-change", subject, causes, settings=settings)
            continue
        # No setting keeps the data reachable, so only the user can say that it is not needed.
        is_refused = any(it.impact is Impact.REJECTED for it in blocking)
        may_accept = edit.action is Action.UPDATE and subject.kind != kinds.CLAIM and not is_refused
        blocker = blockers.get(subject) if may_accept else None
        if not (blocker and blocker.accepted):
            patch = f"with patches.{subject.kind}/{subject.name}"
            advice = f"Keep the live values {patch if has_settings else 'in the program'}."
            if blocker:
                advice += f" If that data is not needed, add --accept {blocker.token}"
            yield Refusal("unsafe-change", subject, causes, advice=advice)


def _policy_errors(survey: Survey, config: Config) -> Iterator[Refusal]:
    """Refuses on policy errors now, since the pack would stop only after the handover."""
    for finding in check([it.inputs for it in survey.declared.values()], config).findings:
        if finding.level == "error":
            yield Refusal(finding.rule, finding.subject, [finding.message], advice=finding.fix)


def _container_notes(edits: Mapping[ObjectName, Edit]) -> Iterator[str]:
    for subject, edit in edits.items():
        if names := containers.retiring(edit):
            yield f"{subject} loses {listing(names)}."
        for process, old, new in containers.new_images(edit):
            if not is_paperclip(process):
                yield f"Container {process.name} goes from {old} to {new}, which may be older."
