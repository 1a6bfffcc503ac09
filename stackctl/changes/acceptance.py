"""A token accepts what one change does to one object: `Kind/namespace/name@digest`.

It is no annotation, because the object may be gone. It is kept in no file, because it would stay.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any
from urllib.parse import quote

from agent_stack.policies import Finding
from agent_stack.policies.kube.objects import ObjectName

from ..errors import BadInput
from ..terminal import printable
from .effects.pulumi_options import PROTECTED
from .report import Blocker, Change

TRAILER = "Accept:"

_LONGEST_NAME = 400
_TOKEN = r"[-\w.~%/:]+@[0-9a-f]{10}"
_TRAILER_LINE = re.compile(rf"^{TRAILER}[ \t]*({_TOKEN})[ \t\r]*$", re.MULTILINE | re.ASCII)


def read_token(text: str) -> str:
    if not re.fullmatch(_TOKEN, text, re.ASCII):
        expected = "a token from the report, such as PersistentVolumeClaim/shop/data@3f9a1c07be"
        raise BadInput(f"--accept {printable(text)}: expected {expected}")
    return text


def accepted_in(text: str) -> set[str]:
    """The tokens on `Accept:` lines, as in commit messages."""
    return set(_TRAILER_LINE.findall(text))


def blockers(
    changes: Iterable[Change], findings: Iterable[Finding], accepted: Collection[str]
) -> list[Blocker]:
    grounds: dict[ObjectName, list[Any]] = defaultdict(list)
    for change in changes:
        if change.impact.blocks:
            # A token from the pull request must still fit once the object has been unprotected.
            reasons = [it.reason for it in change.effects if it.impact.blocks and it != PROTECTED]
            grounds[change.subject].append([change.action, reasons, change.fields])
    for finding in findings:
        if finding.blocks:
            grounds[finding.subject].append([finding.rule, finding.message])
    tokens = {subject: _token(subject, why) for subject, why in grounds.items()}
    return [Blocker(subject, token, token in accepted) for subject, token in tokens.items()]


def _token(subject: ObjectName, grounds: list[Any]) -> str:
    """The fields are already redacted, so the digest is no way to test a guess at a secret."""
    digest = hashlib.sha256(json.dumps([subject, grounds], sort_keys=True).encode()).hexdigest()
    name = quote("/".join(filter(None, subject)), safe="/:", errors="replace")
    return f"{name[:_LONGEST_NAME]}@{digest[:10]}"
