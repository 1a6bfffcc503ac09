"""Secrets that Pulumi keeps: `secure` values in a stack file, and Outputs in Python."""

import json
import shlex

import pulumi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulumi.runtime import rpc

from agent_stack import components as c
from agent_stack import policies
from agent_stack.components.core.outputs import leaves_of
from agent_stack.components.core.patches import merge
from agent_stack.components.core.problems import nested_model
from agent_stack.components.secret_references import SecretReference
from agent_stack.components.stack.secure_values import with_secret_values
from tests.support.offline import run_offline
from tests.support.stacks import Rendered, render_minimal, render_settings, write_stack

CLUSTER = {"cluster": {"context": "home"}}
PLAIN = "sk-" + "ant-0123456789abcdef0123"


def secure(text="a"):
    return {"secure": f"v1:nonce:{text}"}


def value(text="a"):
    return {"value": secure(text)}


def bucket(name):
    return {"bucket": name, "accessKeyId": value(f"{name}1"), "secretAccessKey": value(f"{name}2")}


SHELL = {
    "sshKeys": value(),
    "alerts": {"telegramToken": value(), "telegramChat": value()},
}
EVERY_PLACE = CLUSTER | {
    "litellmUrl": "http://litellm.litellm.svc:4000",
    "paperclip": {
        "authSecret": value(),
        "masterKey": value(),
        "database": {"password": value(), "adminPassword": value()},
        "secrets": {"agents": {"values": {"ANTHROPIC_API_KEY": secure()}}},
        "uploads": bucket("uploads"),
        "litellmAgents": {"key": value(), "opencodeModels": ["qwen"], "hermesModel": "qwen"},
        "shell": SHELL,
    },
    "ruflo": {"llm": {"key": value(), "extraKeys": {"OTHER": value()}}, "shell": SHELL},
    "backup": bucket("backups") | {"password": value("restic")},
}


def problems(settings):
    with pytest.raises(c.SettingsError) as error:
        render_settings(CLUSTER | settings)
    return [str(problem) for problem in error.value.problems]


def test_every_kind_of_reference_takes_a_value():
    def models(model):
        yield model
        for field in model.model_fields.values():
            if inner := nested_model(field.annotation):
                yield from models(inner)

    references = {it for it in models(c.StackSettings) if issubclass(it, SecretReference)}
    assert len(references) >= 5
    assert [it for it in references if not {"value", "values"} & it.model_fields.keys()] == []


def test_a_stack_with_values_only_needs_no_external_secrets_and_has_no_finding():
    rendered = render_settings(EVERY_PLACE)
    assert not [obj for obj in rendered.objects if "external-secrets" in obj["apiVersion"]]
    assert policies.check(rendered.objects).findings == []
    read = {
        leaf
        for obj in rendered.objects
        for path, leaf in leaves_of(obj)
        if path[-2:] in (("secretKeyRef", "name"), ("secretRef", "name"), ("secret", "secretName"))
    }
    assert read == set(rendered.names("Secret"))


@pytest.mark.parametrize("name", ["paperclip-master-key-values", "paperclip-db-postgresql-values"])
def test_a_value_that_data_depends_on_is_protected_kept_and_immutable(name):
    secret = render_settings(EVERY_PLACE).resource(f"Secret/{name}")
    assert (secret.protect, secret.retain_on_delete, secret.inputs["immutable"]) == (True,) * 3


def restarted_by(change):
    before, after = render_settings(EVERY_PLACE), render_settings(merge(EVERY_PLACE, change))
    servers = ("Deployment/paperclip", "Deployment/ruflo", "StatefulSet/paperclip-db-postgresql")
    return [it.partition("/")[2] for it in servers if before[it] != after[it]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"paperclip": {"secrets": {"agents": {"values": {"ANTHROPIC_API_KEY": secure("b")}}}}},
            ["paperclip"],
        ),
        ({"paperclip": {"secrets": {"agents": {"values": {"MORE": secure()}}}}}, ["paperclip"]),
        ({"paperclip": {"authSecret": value("b")}}, ["paperclip"]),
        ({"paperclip": {"uploads": {"accessKeyId": value("b")}}}, ["paperclip"]),
        ({"paperclip": {"litellmAgents": {"key": value("b")}}}, ["paperclip"]),
        ({"ruflo": {"llm": {"key": value("b")}}}, ["ruflo"]),
        ({"ruflo": {"llm": {"extraKeys": {"OTHER": value("b")}}}}, ["ruflo"]),
        ({"ruflo": {"shell": {"sshKeys": value("b")}}}, ["ruflo"]),
        ({"backup": {"secretAccessKey": value("b")}}, []),
        ({"paperclip": {"database": {"password": value("b")}}}, []),
    ],
)
def test_a_changed_value_restarts_the_pods_that_read_it(change, expected):
    assert restarted_by(change) == expected


def test_a_group_may_have_values_beside_another_source():
    group = {"values": {"A": secure()}, "existing": "mine"}
    rendered = render_minimal(paperclip={"secrets": {"agents": group}})
    sources = rendered.container("Deployment/paperclip", "paperclip")["envFrom"]
    names = [it["secretRef"]["name"] for it in sources if "secretRef" in it]
    assert names == ["mine", "paperclip-agents-values"]
    assert "Secret/paperclip-agents-values" in rendered.waits_for("Deployment/paperclip")


def test_a_group_cannot_take_the_name_of_another_groups_secret():
    groups = {"a": {"values": {"A": secure()}}, "a-values": {"existing": "mine"}}
    (problem,) = problems({"paperclip": {"secrets": groups}})
    assert "the name a-values is taken" in problem


def test_an_output_is_a_secret_in_its_secret_and_in_the_checksum_that_restarts_the_pod():
    def program():
        group = c.SecretVariables(values={"KEY": pulumi.Output.from_input(PLAIN)})
        c.Paperclip("app", c.PaperclipSettings(secrets={"agents": group}))

    rendered = Rendered(program)
    annotations = rendered["Deployment/app"]["spec"]["template"]["metadata"]["annotations"]
    assert rpc._special_secret_sig in annotations["checksum/secrets"].values()
    holders = [obj["kind"] for obj in rendered.objects if PLAIN in json.dumps(obj)]
    assert holders == ["Secret"]


def test_an_output_that_cannot_be_a_master_key_is_refused_unquoted():
    def program():
        key = c.IssuedSecret(value=pulumi.Output.secret("hunter2"))
        c.Paperclip("app", c.PaperclipSettings(master_key=key))

    with pytest.raises(c.SettingsError, match="64 hex digits") as error:
        Rendered(program)
    assert "hunter2" not in str(error.value)


def test_a_value_that_was_never_decrypted_is_not_deployed(monkeypatch):
    monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: False)
    with pytest.raises(c.SettingsError, match="was not decrypted"):
        render_settings(EVERY_PLACE)


@pytest.fixture
def read(tmp_path):
    """Reads `paperclip` as the program does under the engine: decrypted, beside its file."""

    def read(written, decrypted):
        file = write_stack(tmp_path / "Pulumi.a.yaml", CLUSTER | {"paperclip": written})
        config = {
            "agent-stack:cluster": json.dumps(CLUSTER["cluster"]),
            "agent-stack:paperclip": json.dumps(decrypted),
            "stackctl:stackFile": str(file),
        }
        found = []
        run_offline(
            lambda: found.append(c.read_settings()),
            config=config,
            encrypted=["agent-stack:paperclip"],
        )
        return found[0]

    return read


def test_decrypted_settings_show_no_value_however_they_are_printed(read):
    settings = read({"authSecret": value()}, {"authSecret": {"value": PLAIN}})
    assert settings.paperclip.auth_secret.value.text == PLAIN
    shown = [settings, repr(settings), settings.model_dump(), settings.model_dump_json()]
    assert PLAIN not in "".join(map(str, shown))


@pytest.mark.parametrize(
    ("written", "decrypted", "expected"),
    [
        (
            {"authSecret": value(), "masterKey": {"value": "hunter2"}},
            {"authSecret": {"value": "a"}, "masterKey": {"value": "hunter2"}},
            "paperclip.masterKey.value: this looks like a secret value in plain text",
        ),
        ({"env": {"A": secure()}}, {"env": {"A": "hunter2"}}, "secrets.agents.values.A`"),
        ({"image": secure()}, {"image": "hunter2"}, "This setting takes no secret"),
        ({"volume": {"size": secure()}}, {"volume": {"size": "hunter2"}}, "takes no secret"),
        (secure(), {"env": {"A": "hunter2"}}, "paperclip: holds a `secure` value"),
        # As under `pulumi up --config-file`, where the program finds another file than Pulumi.
        ({"env": {"A": "other"}}, {"env": {"A": "hunter2"}}, "nothing shows which"),
        ({"masterKey": value()}, {"masterKey": {"value": "hunter2"}}, "64 hex digits"),
        ({"authSecret": value()}, {"authSecret": {"value": ""}}, "authSecret.value: is empty"),
        (
            {"database": {"password": value()}},
            {"database": {"password": {"value": "hunter2@/"}}},
            "because it goes into a URL",
        ),
        (
            {"database": {"external": value()}},
            {"database": {"external": {"value": "hunter2"}}},
            "must be a postgres:// URL",
        ),
    ],
)
def test_a_misplaced_or_unusable_value_is_refused_once_and_never_quoted(
    read, written, decrypted, expected
):
    with pytest.raises(c.SettingsError) as error:
        read(written, decrypted)
    (problem,) = error.value.problems
    assert expected in str(problem)
    assert "hunter2" not in str(problem)


TREES = st.recursive(
    st.sampled_from(["text", 3, True, None, "SECRET"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["value", "values", "env", "authSecret", "A"]), inner)
    ),
    max_leaves=8,
)


@given(TREES)
def test_wherever_a_secure_value_is_its_text_is_in_no_plain_value_or_message(decrypted):
    written = json.loads(json.dumps(decrypted).replace('"SECRET"', json.dumps(secure())))
    assert "SECRET" not in repr(with_secret_values("paperclip", decrypted, written))


@pytest.mark.parametrize(
    "pasted",
    [
        {"paperclip": {"env": {"ANTHROPIC_API_KEY": PLAIN}}},
        {"paperclip": {"authSecret": PLAIN}},
        {"paperclip": {"masterKey": {"store": PLAIN}}},
        {"paperclip": {"secrets": {"agents": {"store": {"KEY": PLAIN}}}}},
        {"paperclip": {"secrets": {"agents": {"KEY": PLAIN}}}},
        {"paperclip": {"secrets": {"agents": PLAIN}}},
        {"paperclip": {"database": {"external": "postgres://me:hunter2@db/paperclip"}}},
        {"paperclip": {"shell": {"sshKeys": PLAIN}}},
        {"ruflo": {"llm": {"key": PLAIN}}},
    ],
)
def test_the_command_in_a_hint_gives_settings_that_are_accepted(pasted):
    base = {"litellmUrl": "http://litellm:4000", "secretStore": {"name": "vault"}}
    problem = next(it for it in problems(base | pasted) if "plain text" in it)
    *command, path = shlex.split(problem.split("`")[1])
    assert command == ["pulumi", "config", "set", "--secret", "--path"]
    fixed = secure()
    for key in reversed(path.split(".")):
        fixed = {key: fixed}
    assert render_settings(CLUSTER | base | fixed).names("Secret")


def test_agents_cannot_be_given_the_backups_password_as_a_value():
    shared = {"secrets": {"agents": {"values": {"KEY": secure("restic")}}}}
    (problem,) = problems({"paperclip": shared, "backup": EVERY_PLACE["backup"]})
    assert "one of the backup's own secrets" in problem


ARN = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/paperclip-AbCdEf"
RDS = "rds!db-3f2b8c1e-7a4d-4e5f-9b6a-1c2d3e4f5a6b"


def test_a_store_secret_is_read_by_its_cloud_name_and_by_one_property():
    rendered = render_minimal(
        secretStore={"name": "aws"},
        paperclip={
            "database": {"password": {"store": RDS, "property": "password"}},
            "secrets": {
                "agents": {
                    "store": {
                        "A": {"key": ARN, "property": "a"},
                        "B": "prod/paperclip/databaseUrl+ro",
                    }
                }
            },
        },
    )
    remote = [
        entry["remoteRef"]
        for name in ("paperclip-db-postgresql", "paperclip-agents")
        for entry in rendered[f"ExternalSecret/{name}"]["spec"]["data"]
    ]
    assert remote == [
        {"key": RDS, "property": "password"},
        {"key": ARN, "property": "a"},
        {"key": "prod/paperclip/databaseUrl+ro"},
    ]


def test_random_base64_is_not_taken_for_a_store_key():
    pasted = {"authSecret": {"store": "q83vEjRWeJq83vEjRWeJ+83vEjRWeJq83vEjRWeJq8w="}}
    (problem,) = problems({"secretStore": {"name": "aws"}, "paperclip": pasted})
    assert "plain text" in problem


@pytest.mark.parametrize(
    ("agents", "is_refused"), [("token", False), ("restic", True), (None, True)]
)
def test_agents_may_read_another_property_of_the_backups_secret(agents, is_refused):
    settings = {
        "secretStore": {"name": "aws"},
        "backup": bucket("backups") | {"password": {"store": "all", "property": "restic"}},
        "paperclip": {"secrets": {"a": {"store": {"A": {"key": "all", "property": agents}}}}},
    }
    if is_refused:
        assert "one of the backup's own secrets" in problems(settings)[0]
    else:
        assert "ExternalSecret/paperclip-a" in render_minimal(**settings)


@pytest.mark.parametrize(
    ("external", "maker", "expected"),
    [
        (value(), "Secret", {"name": "paperclip-db-url-values", "key": "uri"}),
        (
            {"store": ARN, "property": "url"},
            "ExternalSecret",
            {"name": "paperclip-db-url", "key": "uri"},
        ),
        ({"existing": "pg", "key": "url"}, None, {"name": "pg", "key": "url"}),
        ({"secret": "pg"}, None, {"name": "pg", "key": "uri"}),
    ],
)
def test_an_external_databases_url_comes_from_any_source(external, maker, expected):
    rendered = render_minimal(
        secretStore={"name": "aws"},
        paperclip={"database": {"external": external}},
        backup=EVERY_PLACE["backup"] | {"postgresImage": "postgres:17"},
    )
    for target in ("Deployment/paperclip", "CronJob/paperclip-backup"):
        leaves = dict(leaves_of(rendered[target]))
        uses = [path[:-1] for path, leaf in leaves.items() if leaf == "DATABASE_URL"]
        found = [
            {it: leaves[*use, "valueFrom", "secretKeyRef", it] for it in expected} for use in uses
        ]
        assert found and all(each == expected for each in found)
        assert not maker or f"{maker}/{expected['name']}" in rendered.waits_for(target)


@pytest.mark.parametrize("entry", ["env", "values"])
def test_a_variable_with_a_setting_of_its_own_is_sent_there(read, entry):
    def place(given):
        variables = {"DATABASE_URL": given}
        return {"env": variables} if entry == "env" else {"secrets": {"a": {"values": variables}}}

    with pytest.raises(c.SettingsError, match=r"--path paperclip\.database\.external\.value`"):
        read(place(secure()), place("postgres://db"))


@pytest.mark.parametrize("key", ["paperclip.secrets.agents.values.API_KEY", "API_KEY"])
def test_a_value_that_was_set_without_path_gets_the_right_command(key):
    _, (problem,) = with_secret_values(key, "hunter2", secure())
    assert "--path paperclip.secrets.agents.values.API_KEY`" in problem.cause
