"""For programs. Keys are only ever added to this shape."""

import json
from typing import Any

from ..report import Change, ChangedFinding, Report
from .wording import verdict


def as_json(report: Report) -> str:
    document = {
        "verdict": verdict(report),
        "impact": report.impact,
        "blocked": report.blocks,
        "changes": [_change(change) for change in report.changes],
        "findings": [_finding(finding) for finding in report.findings],
        "blockers": [
            {**subject._asdict(), "token": token, "accepted": accepted}
            for subject, token, accepted in report.blockers
        ],
        "unusedTokens": report.unused_tokens,
        "failures": report.failures,
    }
    return json.dumps(document, indent=2) + "\n"


def _change(change: Change) -> dict[str, Any]:
    return {
        **change.subject._asdict(),
        "action": change.action,
        "impact": change.impact,
        "reason": change.reason,
        "effects": [effect._asdict() for effect in change.effects],
        "protected": change.protected,
        "drifted": change.drifted,
        "unchecked": change.is_unchecked,
        "fields": [field._asdict() for field in change.fields],
    }


def _finding(finding: ChangedFinding) -> dict[str, Any]:
    fields = finding._asdict()
    if finding.reason is None:
        del fields["reason"]
    subject = fields.pop("subject")
    return fields | dict(subject._asdict())
