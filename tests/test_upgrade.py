"""A stack that the released version deployed is upgraded with nothing replaced or deleted.

tests/stackctl/changes/test_agreement.py holds the prediction used here to the real engine.
"""

import shutil

import pytest

from agent_stack.components.default_images import DEFAULT_IMAGES
from stackctl.changes import plan, review
from tests.support.changes import reasons
from tests.support.released import declared, released
from tests.support.stacks import ROOT

STACKS = ("dev", "frank", "production", "staging")
# The example's own settings now put the routes beside their Services, where Traefik serves them.
EDITED = {
    "production": [
        f"replace IngressRoute traefik-system/{name}: exposure" for name in ("paperclip", "ruflo")
    ]
}


def obstacles(old, new):
    return [
        f"{change.action} {change.subject}: {change.impact}"
        for change in review(plan(old, new)).changes
        if change.action not in ("create", "update", "same") or change.impact.blocks
    ]


@pytest.mark.parametrize("stack", STACKS)
def test_with_the_stack_file_of_the_release(stack, tmp_path):
    text, old = released(stack)
    for name in ("Pulumi.yaml", "__main__.py"):
        shutil.copy(ROOT / name, tmp_path)
    file = tmp_path / f"Pulumi.{stack}.yaml"
    file.write_text(text)
    assert obstacles(old, declared(file)) == []


@pytest.mark.parametrize("stack", STACKS)
def test_with_todays_stack_file(stack):
    _, old = released(stack)
    assert obstacles(old, declared(ROOT / f"Pulumi.{stack}.yaml")) == EDITED.get(stack, [])


def test_the_released_default_image_is_known_as_paperclip_2026_916_1():
    said = reasons(review(plan(released("dev")[1], declared(ROOT / "Pulumi.dev.yaml"))))
    is_still_the_default = ":2026.916.1@" in DEFAULT_IMAGES["paperclip"]
    assert ("not an upgrade" if is_still_the_default else "undoes the upgrade") in said
    assert "downgrade" not in said
