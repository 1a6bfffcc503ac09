import pytest

from agent_stack.policies import UNKNOWN
from agent_stack.policies.config import Config
from agent_stack.policies.kube.fields import Field, Fragment
from agent_stack.policies.kube.index import Index
from agent_stack.policies.kube.pods.contents import contents
from tests.policies.builders import manifest


def test_a_field_knows_its_path_and_its_manifest():
    document = {"spec": {"ports": [{}, {"name": "web"}]}}
    _, port = Field(document["spec"], ("spec",), document)["ports"]
    assert port["absent"]["too"].path == ("spec", "ports", 1, "absent", "too")
    assert port["name"].manifest is document


@pytest.mark.parametrize("value", [{"a": None}, UNKNOWN, Fragment(), "text", []])
def test_a_shortcut_never_skips_what_may_be_set_or_is_malformed(value):
    assert not Field(value, (), {}).omits("a", "b")
    listed = Field([{"c": 1}, value], (), {})
    assert [entry.path for entry in listed.entries_with("a")] == [(1,)]


@pytest.mark.parametrize("value", [None, {}, {"c": 1}])
def test_a_mapping_without_the_keys_omits_them(value):
    assert Field(value, (), {}).omits("a", "b")


def test_a_remembered_answer_is_forgotten_when_an_object_is_added():
    index = Index(Config())
    assert contents("ConfigMap", "settings", "apps", index).keys() == []
    index.add(manifest("v1", "ConfigMap", "settings", data={"a": "b"}))
    assert contents("ConfigMap", "settings", "apps", index).keys() == ["a"]
