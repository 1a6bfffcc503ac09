"""The report for a stack whose base cannot be rendered, so that a repair can still be merged."""

import hashlib
import json
from collections.abc import Collection

from agent_stack.policies.kube.objects import ObjectName

from ..changes import Action, Change, Effect, Impact, Report
from ..changes.acceptance import blockers
from ..changes.compared_text import as_json_data
from ..changes.redaction import redacted
from ..changes.report import FieldChange
from ..changes.versions import Version

_ASSUMED = Effect(
    Impact.DATA_LOSS,
    "The base cannot be rendered, so nothing could be compared and the worst is assumed;"
    " `stackctl preview` compares with the cluster instead.",
)


def assume_the_worst(name: str, new: Version, cause: str, accepted: Collection[str]) -> Report:
    """Reports a loss of data. Its token covers the whole new side, so any edit changes it."""
    objects = json.dumps([as_json_data(redacted(it.manifest)) for it in new.declared])
    digest = FieldChange("digest", None, hashlib.sha256(objects.encode()).hexdigest()[:10])
    effects = [_ASSUMED, Effect(Impact.NONE, f"At the base: {' '.join(cause.split())}")]
    change = Change(
        ObjectName("Stack", None, name), Action.UPDATE, effects, [digest], protected=False
    )
    (blocker,) = blockers([change], [], accepted)
    return Report([change], [], [blocker], sorted(set(accepted) - {blocker.token}))
