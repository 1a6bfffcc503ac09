import json

import jsonschema
import pydantic
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic._internal._docs_extraction import extract_docstrings_from_cls

from agent_stack import components
from agent_stack.components import (
    Amounts,
    PaperclipSettings,
    Resources,
    SettingsError,
    parse_settings,
    read_settings,
)
from agent_stack.components.core.settings import Settings
from agent_stack.components.stack import reference
from tests.support.offline import run_offline
from tests.support.stacks import ROOT, settings_of

# Assembled here, so that no scanner takes this file for a leak.
PASTED = "sk-" + "or-v1-0123456789abcdef0123"


def problems(stack="frank", **changes):
    with pytest.raises(SettingsError) as error:
        parse_settings(settings_of(stack, **changes))
    return [str(problem) for problem in error.value.problems]


def test_every_error_is_reported_at_once():
    assert problems(
        paperclip={"volume": {"size": "10GB"}, "imgae": "x", "service": {"address": "10.0.0.1"}},
        ruflo={"shell": {"service": {"address": "192.168.55.203"}}},
        ipPool={"manaeg": False},
    ) == [
        "paperclip.volume.size: 10GB is not a Kubernetes size; did you mean 10Gi?",
        "paperclip.imgae: unknown key; did you mean image?",
        "ipPool.manaeg: unknown key; did you mean manage?",
        "paperclip.service.address: 10.0.0.1 is outside the pool default-pool "
        "(192.168.55.200-192.168.55.254)",
        "ruflo.shell.service.address: 192.168.55.203 is already held by Grafana",
    ]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"papreclip": {}}, "papreclip: unknown key; did you mean paperclip?"),
        ({"cluster": {"context": None}}, "cluster.context: required"),
        ({"cluster": {"context": ""}}, "cluster.context: expected the name"),
        ({"litellmUrl": None}, "ruflo: needs litellmUrl"),
        ({"paperclip": {"trust_proxy": []}}, "did you mean trustProxy?"),
        ({"paperclip": {"trustProxy": ["true"]}}, "trustProxy[0]: expected an address"),
        ({"paperclip": {"allowedHosts": ["a.test:8443"]}}, "no scheme, port"),
        ({"paperclip": {"resources": {"limits": {"memory": "512m"}}}}, "did you mean 512Mi?"),
        ({"paperclip": {"resources": {"limits": {"memory": "256Mi"}}}}, "above the limit"),
        ({"paperclip": {"secrets": {"brave": {"stoer": {}}}}}, "did you mean store?"),
        ({"paperclip": {"secrets": {"auth": {"existing": "x"}}}}, "the name auth is taken"),
        ({"paperclip": {"env": {"TRUST_PROXY": "true"}}}, "follows from trustProxy"),
        ({"paperclip": {"database": {"user": "postgres"}}}, "PostgreSQL's own names"),
        ({"paperclip": {"database": {"external": {"secret": "x"}}}}, "has no flavour"),
        ({"paperclip": {"authSecret": {"existing": "x"}}}, "exactly one of"),
        ({"ruflo": {"env": {"DATABASE_URL": "x"}}}, "keeps its state in a file"),
        ({"ruflo": {"llm": {"key": {"store": None, "generate": True}}}}, "issued elsewhere"),
        ({"ruflo": {"namespace": "paperclip-system"}}, "paperclip already has it"),
        ({"ruflo": {"route": {"host": "paperclip.cluster.derio.net"}}}, "already has it"),
        ({"ruflo": {"service": {"address": "192.168.55.212"}}}, "held by paperclip.service"),
        ({"ruflo": {"shell": {"inventory": {"uv": []}}}}, "valid keys: mise, npmGlobal"),
        ({"ruflo": {"shell": {"inventory": {"removed": {"cargo": ["eza"]}}}}}, "and removes eza"),
        ({"paperclip.volume.size": "1Gi"}, "as `pulumi config set --path` does"),
        ({"paperclip": {"host": "a.test"}}, "host: unknown key; did you mean route.host?"),
        ({"paperclip": {"graceSeconds": True}}, "graceSeconds: expected a number"),
        ({"paperclip": {"env": {"RATE": 1.5}}}, "env.RATE: expected text: put it in quotes"),
        ({"cluster": {"context": 2024}}, "context: expected text: put it in quotes"),
        ({"paperclip": {"image": "ghcr.io/a/b:"}}, "expected an image reference"),
        ({"paperclip": {"nodeSelector": {"zone=core": ""}}}, "expected a label's key"),
        ({"paperclip": {"route": {"host": "192.0.2.1"}}}, "set service.address"),
        ({"litellmUrl": "http://litellm:4000/v1/"}, "leave out /v1"),
        (
            {"paperclip": {"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]}},
            "Exists takes no value",
        ),
        (
            {"paperclip": {"service": {"annotations": {"lbipam.cilium.io/ips": "10.0.0.1"}}}},
            "set address instead",
        ),
        (
            {"ipPool": {"blocks": [{"start": "10.0.0.9"}, {"cidr": "10.0.0.0/24"}]}},
            "10.0.0.9-10.0.0.9 overlaps 10.0.0.0/24",
        ),
        ({"ipPool": {"blocks": [{"start": "10.0.0.9", "stop": "10.0.0.1"}]}}, "stop needs a start"),
    ],
)
def test_a_mistake_gives_its_place_and_cause(changes, expected):
    (problem,) = problems(**changes)
    assert expected in problem


def test_each_bad_variable_has_its_own_line():
    env = {"PORT": 80, "API_TOKEN": "hunter2", "DB_PASSWORD": 12345}
    assert sorted(each.partition(":")[0] for each in problems(paperclip={"env": env})) == [
        "paperclip.env.API_TOKEN",
        "paperclip.env.DB_PASSWORD",
        "paperclip.env.PORT",
    ]


def test_a_clash_of_database_secrets_is_reported_with_the_rest():
    passwords = {
        "password": {"existing": "paperclip-db-postgresql"},
        "adminPassword": {"generate": True},
    }
    _, clash = problems("dev", paperclip={"imgae": "x", "database": passwords})
    assert clash.startswith("paperclip.database.adminPassword: the Secret")


def emptied(path):
    settings = place = settings_of("frank")
    *parents, last = path.split(".")
    for key in parents:
        place = place[key]
    place[last] = None
    return settings


@pytest.mark.parametrize(
    "path",
    [
        "paperclip",
        "secretStore",
        "routing.traefik",
        "ipPool.l2Policy",
        "paperclip.volume",
        "paperclip.env",
        "paperclip.tolerations",
    ],
)
def test_a_section_with_nothing_in_it_is_not_taken_as_off(path):
    with pytest.raises(SettingsError) as error:
        parse_settings(emptied(path))
    (problem,) = error.value.problems
    assert str(problem).startswith(f"{path}: is empty")


def test_null_leaves_out_ruflos_shell_and_none_is_fine_in_python():
    assert parse_settings(emptied("ruflo.shell")).ruflo.shell is None
    assert PaperclipSettings(route=None).route is None


def test_what_people_paste_is_accepted():
    settings = parse_settings(
        settings_of(
            "frank",
            litellmUrl="http://litellm:4000/",
            paperclip={
                "image": "registry.test:5000/a/b:v1.2",
                "tolerations": [{"key": "gpu", "operator": "Exists"}],
                "shell": {"sshKeys": {"authorized": ["ssh-ed25519 AAAAone me\r\n"]}},
            },
        )
    )
    assert settings.litellm_url == "http://litellm:4000"
    assert settings.paperclip.tolerations[0].manifest() == {"key": "gpu", "operator": "Exists"}
    assert settings.paperclip.shell.ssh_keys.authorized == ("ssh-ed25519 AAAAone me",)


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("kubernetes:context", "prod", "kubernetes:context: would be ignored"),
        ("agentstack:ruflo", "{}", "did you mean agent-stack:ruflo?"),
        ("agent-stack:paperclip", "", "paperclip: is empty"),
        ("agent-stack:ruflo", '{"llm": {"key": "hunter2"}}', "ruflo: holds a `secure` value"),
    ],
)
def test_a_key_from_pulumi_that_would_go_unused_is_refused(key, text, expected):
    config = {"agent-stack:cluster": '{"context": "a"}', key: text}
    with pytest.raises(SettingsError) as error:
        run_offline(read_settings, config=config, encrypted=["agent-stack:ruflo"])
    (problem,) = error.value.problems
    assert expected in str(problem)
    assert "hunter2" not in str(problem)


def test_each_use_of_a_missing_store_is_named():
    assert problems(secretStore=None, ruflo=None, paperclip={"secrets": None}) == [
        "paperclip.authSecret: reads from the secret store, but there is no secretStore"
    ]


@pytest.mark.parametrize(
    ("value", "changes"),
    [
        ("hunter2", lambda v: {"paperclip": {"authSecret": v}}),
        ("hunter2", lambda v: {"paperclip": {"database": {"password": v}}}),
        ("hunter2", lambda v: {"paperclip": {"env": {"SMTP_PASSWORD": v}}}),
        ("hunter2", lambda v: {"paperclip": {"env": {"CACHE": f"redis://:{v}@cache"}}}),
        ("hunter2", lambda v: {"patches": {"ConfigMap/x": {"data": {"GH_TOKEN": v}}}}),
        ("hunter2", lambda v: {"patches": {"Pod/x": {"env": [{"name": "API_KEY", "value": v}]}}}),
        ("hunter2", lambda v: {"paperclip": {"env": {"SMTP_PASS": v}}}),
        ("hunter2", lambda v: {"secretStore": {"name": "v", "provider": {"v": {"token": v}}}}),
        ("0f" * 32, lambda v: {"paperclip": {"masterKey": {"store": v}}}),
        (PASTED, lambda v: {"paperclip": {"authSecret": v}}),
        (PASTED, lambda v: {"paperclip": {"secrets": {"a": {"store": {"KEY": v}}}}}),
        (PASTED, lambda v: {"paperclip": {"env": {v: "swapped"}}}),
    ],
)
def test_a_secret_value_is_refused_once_and_never_quoted(value, changes):
    (problem,) = problems("dev", **{"secretStore": {"name": "vault"}} | changes(value))
    assert "looks like a secret value in plain text" in problem
    assert value not in problem


def test_a_partial_value_keeps_the_other_defaults_in_python_too():
    settings = PaperclipSettings(resources=Resources(limits=Amounts(memory="16Gi")))
    assert settings.resources.manifest() == {
        "requests": {"cpu": "250m", "memory": "512Mi"},
        "limits": {"memory": "16Gi"},
    }
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        settings.image = "other"


def paths(value, path=()):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from paths(inner, (*path, key))


@given(
    st.sampled_from(list(paths(settings_of("frank")))),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
        max_leaves=4,
    ),
)
def test_any_value_anywhere_is_accepted_or_explained(path, value):
    settings = place = settings_of("frank")
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    try:
        assert parse_settings(settings).cluster.context
    except SettingsError as error:
        assert error.problems
        assert all(str(problem).isprintable() for problem in error.problems)


def test_each_field_has_the_description_that_pydantic_would_read_from_its_docstring():
    exports = [getattr(components, name) for name in components.__all__]
    for model in (it for it in exports if hasattr(it, "model_fields")):
        expected = {}
        for base in reversed(model.__mro__[: model.__mro__.index(Settings)]):
            expected |= extract_docstrings_from_cls(base, use_inspect=True)
        assert {name: field.description for name, field in model.model_fields.items()} == {
            name: expected[name] for name in model.model_fields
        }


def test_a_null_that_removes_a_default_stays_when_the_settings_are_validated_again():
    settings = components.PaperclipSettings(resources={"limits": {"memory": None}})
    again = components.PaperclipSettings(**settings.as_given())
    assert again.resources.manifest() == {"requests": {"cpu": "250m", "memory": "512Mi"}}


def test_the_published_schema_and_reference_are_current():
    assert json.loads((ROOT / "stack.schema.json").read_text()) == reference.json_schema()
    assert (ROOT / "docs/settings.md").read_text() == reference.markdown()
    assert "|  |\n" not in reference.markdown(), "a setting has no description"


@pytest.mark.parametrize("path", sorted(ROOT.glob("Pulumi.*.yaml")), ids=lambda path: path.name)
def test_the_schema_accepts_each_stack_file_and_catches_a_misspelling(path):
    validator = jsonschema.Draft202012Validator(reference.json_schema())
    document = yaml.safe_load(path.read_text())
    validator.validate(document)
    document["config"]["agent-stack:cluster"]["contxt"] = "x"
    assert not validator.is_valid(document)


def test_dev_is_at_most_15_lines():
    assert len((ROOT / "Pulumi.dev.yaml").read_text().splitlines()) <= 15
