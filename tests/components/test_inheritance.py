"""How a stack's settings merge over those that it inherits."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_stack.components import SettingsError, parse_settings
from agent_stack.components.stack.documents import Document, as_pulumi_reads
from agent_stack.components.stack.merging import merged
from stackctl.project.pulumi_yaml import PulumiYaml

CLUSTER = {"cluster": {"context": "a"}, "secretStore": {"name": "vault"}}
SECURE = {"secure": "v1:abc"}
BUCKET = {"bucket": "backups", "prefix": "desk", "region": "auto", "serviceAccount": {}}
IN_A_BUCKET = BUCKET | {"password": {"store": "K"}}
ON_A_VOLUME = {"volume": {}, "password": {"store": "K"}}


def nested(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


@pytest.mark.parametrize(
    ("path", "inherited", "own", "result"),
    [
        ("paperclip.env", {"A": "1", "B": "2"}, {"B": "3"}, {"A": "1", "B": "3"}),
        ("paperclip.env", {"A": "1", "B": "2"}, {"B": None}, {"A": "1"}),
        ("paperclip.env", {"A": "1"}, {"A": ""}, {"A": ""}),
        ("paperclip.env", {"store": "1"}, {"value": "2"}, {"store": "1", "value": "2"}),
        ("paperclip.trustProxy", ["loopback", "10.0.0.0/8"], ["loopback"], ["loopback"]),
        ("paperclip.authSecret", {"store": "K", "property": "p"}, {"store": "L"},
         {"store": "L", "property": "p"}),
        ("paperclip.authSecret", {"existing": "a"}, {"key": "k"}, {"existing": "a", "key": "k"}),
        ("paperclip.authSecret", {"store": "K"}, {"store": None, "existing": "a"},
         {"existing": "a"}),
        ("paperclip.secrets.agents", {"store": {"A": "K"}, "required": True}, {"existing": "a"},
         {"required": True, "existing": "a"}),
        ("paperclip.secrets.agents", {"store": {"A": "K"}}, {"values": {"B": SECURE}},
         {"store": {"A": "K"}, "values": {"B": SECURE}}),
        ("paperclip.secrets.agents.store", {"A": "K"}, {"B": "L"}, {"A": "K", "B": "L"}),
        ("paperclip.database", {"volume": {"size": "9Gi"}}, {"external": {"secret": "a"}},
         {"external": {"secret": "a"}}),
        ("paperclip.database.external", {"secret": "a", "key": "k"}, {"store": "K"},
         {"store": "K"}),
        ("routing", {"traefik": {}, "https": False}, {"ingress": {}},
         {"https": False, "ingress": {}}),
        ("paperclip.route", {"host": "a.example.com", "via": {"ingress": {}}},
         {"via": {"traefik": {}}}, {"host": "a.example.com", "via": {"traefik": {}}}),
        ("secretStore", {"name": "a", "provider": {"aws": {}}}, {"provider": {"vault": {}}},
         {"name": "a", "provider": {"vault": {}}}),
        ("backup", IN_A_BUCKET, {"volume": {}}, ON_A_VOLUME),
        ("backup", ON_A_VOLUME, BUCKET, IN_A_BUCKET),
        ("backup", IN_A_BUCKET, {"bucket": "other"}, IN_A_BUCKET | {"bucket": "other"}),
        # Null removes a default in these two, as it does with no shared file.
        ("paperclip.resources.limits", {"memory": "9Gi"}, {"memory": None}, {"memory": None}),
        ("patches", {"Service/a": {"x": 1}}, {"Service/a": {"x": None}},
         {"Service/a": {"x": None}}),
        ("patches", {"Service/a": {"x": 1}}, {"Service/a": None}, {}),
    ],
)  # fmt: skip
def test_a_setting_merges_into_valid_settings(path, inherited, own, result):
    settings = merged(nested(path, inherited), nested(path, own))
    assert settings == nested(path, result)
    parse_settings(CLUSTER | settings)


def test_null_still_means_that_ruflo_has_no_shell():
    inherited = {"ruflo": {"shell": {"startupMinutes": 5}}}
    assert merged(inherited, {"ruflo": {"shell": None}}) == {"ruflo": {"shell": None}}


@pytest.mark.parametrize("nothing", [None, ""])
def test_a_section_is_removed_also_once_pulumi_has_rewritten_its_null(nothing):
    assert merged({"backup": {"bucket": "b"}, "paperclip": {}}, {"backup": nothing}) == {
        "paperclip": {}
    }


SOURCES = [
    {"store": "K", "property": "p"},
    {"existing": "a", "key": "k"},
    {"generate": True},
    {"value": SECURE},
]


@pytest.mark.parametrize("inherited", SOURCES)
@pytest.mark.parametrize("own", SOURCES)
def test_any_source_of_a_secret_replaces_any_other(inherited, own):
    path = "paperclip.database.password"
    assert merged(nested(path, inherited), nested(path, own)) == nested(path, own)


@pytest.mark.parametrize(
    ("inherited", "own", "message"),
    [
        ({"paperclip": {}}, {"paperclip": {"rout": None}}, "did you mean route"),
        (
            nested("paperclip.database.external.secret", "a"),
            nested("paperclip.database.volume.size", "9Gi"),
            "an external database has no volume",
        ),
    ],
)
def test_a_mistake_is_not_merged_away(inherited, own, message):
    with pytest.raises(SettingsError, match=message):
        parse_settings(CLUSTER | merged(inherited, own))


def test_settings_given_as_data_cannot_extend_a_file():
    with pytest.raises(SettingsError, match="extends: would be ignored"):
        parse_settings(CLUSTER | {"extends": "shared.yaml"})


# The keys are real ones, so that the trees reach the models that have rules of their own.
KEYS = st.sampled_from(
    ["paperclip", "routing", "traefik", "ingress", "authSecret", "store", "existing", "key", "env"]
)
VALUES = st.sampled_from(["a", "b", 0, False, [], ["a"], ["b", "a"]])


def trees(values=VALUES):
    below = st.recursive(values, lambda inner: st.dictionaries(KEYS, inner, max_size=3))
    return st.dictionaries(KEYS, below, max_size=3)


def leaves(tree, path=()):
    if not isinstance(tree, dict):
        return {path: tree}
    return {at: it for key, inner in tree.items() for at, it in leaves(inner, (*path, key)).items()}


@given(trees())
def test_merging_with_nothing_or_with_itself_changes_nothing(tree):
    assert merged({}, tree) == merged(tree, {}) == merged(tree, tree) == tree


@given(trees(), trees())
def test_every_own_value_wins_and_every_other_is_inherited(inherited, own):
    result = leaves(merged(inherited, own))
    assert all(result[path] == value for path, value in leaves(own).items())
    assert all((leaves(inherited) | leaves(own))[path] == it for path, it in result.items())
    assert merged(merged(inherited, own), own) == merged(inherited, own)


@given(trees(), trees(VALUES | st.none()))
def test_merging_changes_neither_side(inherited, own):
    before = copy.deepcopy((inherited, own))
    merged(inherited, own)
    assert (inherited, own) == before


@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES), st.sets(KEYS))
def test_variables_merge_as_a_dictionary_does_whatever_their_names(inherited, own, removed):
    removed = (removed & inherited.keys()) - own.keys()
    path = "paperclip.env"
    result = merged(nested(path, inherited), nested(path, own | dict.fromkeys(removed)))
    assert result == nested(path, {k: v for k, v in (inherited | own).items() if k not in removed})


@given(
    st.from_regex(r"[-+]?[0-9_.][0-9a-fxobeE_.+-]{0,22}", fullmatch=True)
    | st.sampled_from(["no", "Yes", "on", "TRUE", "tRUE", "~", "Null", "12:30", "'1'", "=", ".inf"])
)
def test_a_scalar_is_read_as_stackctl_reads_a_stack_files(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "scalar.yaml"
    file.write_text(f"config:\n  a: {text}\n")
    assert repr(as_pulumi_reads(Document(file).data)) == repr(PulumiYaml(file).data)
