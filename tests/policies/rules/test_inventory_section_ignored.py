import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import config_map, with_volume

rule = RuleUnderTest("inventory-section-ignored")


def shell(text, path="/etc/ruflo-shell"):
    volume = {"configMap": {"name": "settings"}}
    return with_volume(volume, mountPath=path), config_map(**{"inventory.yaml": text})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "mise: [node]\nuv: [a]\npaperclip-shared: {npm: [b]}",
            "nothing reads uv, paperclip-shared:",
        ),
        ("{npmGlobal: [a]}", "nothing reads npmGlobal:"),
        ("removed:\n  cargo: [a]\n  apt: [b]", "nothing reads removed.apt:"),
        ("mise: [", "not valid YAML"),
    ],
)
def test_an_ignored_section_is_named(text, cause):
    (finding,) = rule.findings(*shell(text))
    assert cause in finding.message


@pytest.mark.parametrize("text", ["", "# uv:\nmise: &a [uv]\nremoved: {pipx: *a}", UNKNOWN])
def test_the_sections_that_are_read_pass(text):
    assert rule(*shell(text)) == "pass"


def test_another_programs_inventory_is_left_alone():
    assert rule(*shell("all: {hosts: {}}", "/etc/ansible")) == "pass"
