"""Settings that have the right shape and cannot work, beside similar ones that do."""

import json
from collections import Counter
from pathlib import Path

import pytest

from agent_stack.components import PaperclipSettings, RufloSettings, SettingsError, parse_settings
from stackctl.errors import BadInput
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.manifests import stackctl
from tests.support.stacks import LITELLM_AGENTS, render_settings, settings_of

FILES = {
    "backup-old-pgdump": "15: backup.postgresImage: pg_dump 15 cannot back up and restore",
    "env-octal": "4: paperclip.env.UMASK: YAML reads a leading 0 as octal",
    "flavour-mismatch": "7: paperclip.database.image: this image has the official layout",
    "label-value": "6: paperclip.nodeSelector.zone: expected a label's value",
    "route-name-twice": "21: paperclip.route.name: paperclip and ruflo both create the",
    "traceback-service-patch": "6: patches.Service/paperclip-lb.spec.ports[0].port: required",
}


@pytest.mark.parametrize("name", FILES)
def test_check_gives_the_file_the_line_and_the_cause(name, capsys):
    file = Path(__file__).with_name("unworkable") / f"{name}.yaml"
    result = stackctl(capsys, "check", "--config", str(file))
    assert result.status == 2
    assert f"{name}.yaml:{FILES[name]}" in result.err


def refusals(**changes):
    try:
        parse_settings(settings_of("production", **changes))
    except SettingsError as error:
        return [str(problem) for problem in error.problems]
    return []


def database(**settings):
    return {"paperclip": {"database": settings}}


def client(image, /, **server):
    return {"backup": {"postgresImage": image}, **database(**server)}


def server_patched(image):
    pod = {"containers": [{"name": "postgresql", "image": image}]}
    return {
        "patches": {"StatefulSet/paperclip-db-postgresql": {"spec": {"template": {"spec": pod}}}}
    }


def ingress(**settings):
    return {"routing": {"traefik": None, "ingress": settings}}


ONE_NAMESPACE = {"namespace": "paperclip-system", "createNamespace": False}
LONG_NAME = ".".join(["a" * 63] * 4)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {"ruflo": ONE_NAMESPACE | {"route": {"name": "paperclip"}}},
            "both create the IngressRoute",
        ),
        (
            {"ruflo": ONE_NAMESPACE, "paperclip": {"route": {"name": "ruflo"}}} | ingress(),
            "both create the Ingress paperclip-system/ruflo",
        ),
        (client("postgres:18"), "pg_dump 18 cannot back up and restore PostgreSQL 17"),
        (client("postgres:17-alpine", flavour="bitnami"), "restore PostgreSQL 16"),
        (client("r.test:5000/postgres:16", image="pgvector/pgvector:0.8.0-pg17"), "pg_dump 16"),
        (client("postgres:17") | server_patched("postgres:18.1"), "restore PostgreSQL 18"),
        (database(image="postgres:14.9"), "need PostgreSQL 15 or newer"),
        (database(exporterImage="a/postgres-exporter:v0.13.2"), "older than 0.14"),
        ({"backup": {"image": "restic/restic:0.16.4"}}, "lacks `restore --delete`"),
        (database(flavour="bitnami", image="mirror.gcr.io/library/postgres:16"), "official layout"),
        (database(flavour="bitnami", image=f"postgres@sha256:{'0' * 64}"), "official layout"),
        (database(flavour="bitnami", image="r.test/postgres:16-alpine"), "official layout"),
        (database(image="public.ecr.aws/bitnami/postgresql:17"), "bitnami layout"),
        (database(image="r.test/postgresql:16.2.0-debian-11-r16"), "bitnami layout"),
        (database(nodeSelector={"zone": "-a"}), "expected a label's value"),
        ({"ruflo": {"tolerations": [{"key": "a", "value": "b c"}]}}, "expected a label's value"),
        ({"monitoring": {"labels": {"release": "a" * 64}}}, "expected a label's value"),
        ({"networkPolicies": {"router": {"labels": {"a": "*"}}}}, "expected a label's value"),
        ({"ipPool": {"l2Policy": {"nodeSelector": {"a": "b/c"}}}}, "expected a label's value"),
        ({"ruflo": {"nodeSelector": {f"{LONG_NAME}/a": "b"}}}, "expected a label's key"),
        ({"ruflo": {"service": {"annotations": {"a b": "c"}}}}, "expected an annotation's key"),
        (ingress(annotations={"a/b/c": "d"}), "expected an annotation's key"),
        (ingress(annotations={"a": "b" * 2**18}), "256 KiB"),
        (ingress(className="a", annotations={"kubernetes.io/ingress.class": "b"}), "must agree"),
        ({"cluster": {"storageClass": LONG_NAME}}, "longer than 253"),
        ({"ruflo": {"route": {"host": LONG_NAME}}}, "longer than 253"),
        ({"ruflo": {"route": {"name": LONG_NAME[:250]}}}, "at most 249"),
        ({"ruflo": {"env": {"A" * 254: "b"}}}, "longer than 253"),
        (database(password={"existing": "a", "key": ".."}), "expected a key of letters"),
        ({"ruflo": {"service": {"address": "fe80::1%eth0"}}}, "expected an IP address"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_setting_that_cannot_work_is_refused(changes, expected):
    (problem,) = refusals(**changes)
    assert expected in problem


@pytest.mark.parametrize(
    "changes",
    [
        {"paperclip": {"route": {"name": "ruflo"}}},
        {"ruflo": ONE_NAMESPACE | {"route": {"name": "paperclip", "manage": False}}},
        client("postgres:17-alpine"),
        client("postgres:16", flavour="bitnami"),
        client("postgres:latest"),
        client("r.test/tools:15"),
        client("postgres:15", external={"secret": "a"}),
        client("postgres:18") | server_patched("postgres:18.1"),
        database(flavour="bitnami", image="r.test/postgres:16.2.0-debian-11-r16"),
        database(flavour="bitnami", image="r.test/database:2"),
        database(image="r.test/postgres:20250101"),
        database(flavour="bitnami", image="r.test/mirror/postgres:16.2.0"),
        database(flavour="bitnami", image="r.test/library/postgres:16.2.0"),
        database(image="r.test/bitnami-migration/postgres:17.6"),
        {"ruflo": {"nodeSelector": {"a": "", "b": 3, "c": True, "d": "A_b.c-9"}}},
        ingress(annotations={"Example.COM/Name": "any text"}),
    ],
)
def test_a_similar_setting_that_works_is_accepted(changes):
    assert refusals(**changes) == []


def test_no_feature_secret_can_take_the_name_of_another_secret():
    key = {"store": "KEY"}
    shell = {"sshKeys": key, "alerts": {"telegramToken": key, "telegramChat": key}}
    rendered = render_settings(
        settings_of(
            "production",
            paperclip={"secrets": None, "shell": shell, "litellmAgents": LITELLM_AGENTS},
            ruflo={"shell": shell},
        )
    )
    reserved = {"paperclip": PaperclipSettings, "ruflo": RufloSettings}
    names = [name.partition("-") for name in rendered.names("ExternalSecret")]
    assert len(names) > 10
    assert [it for it in names if it[2] not in reserved[it[0]].reserved_secrets] == []
    objects = [each.inputs for each in rendered.resources if each.is_kubernetes_object]
    assert max(Counter((it["kind"], it["metadata"]["name"]) for it in objects).values()) == 1


# Pulumi would hand the program another text for each of these.
RESPELT = (
    *("0022", "007", "08", "0x1F", "0o17", "0b11", "1_000", "+1", "-0", "1.0", "1.", "1e3"),
    *("2026-01-01", "2026-1-1"),
    *("2026-01-01T10:00:00Z", "2026-01-01 10:00:00"),
)
KEPT = (
    *("0", "-7", "9007199254740993", "true", "no", "On", "12:30", "1.2.3", "0x", "1e", "_1"),
    *("2026-13-45", "2026-01-01T10:00:00", "'0022'", '"1.0"', "!!str True"),
    "!!str 2026-01-01",
)
# These are respelt too, and mean the same afterwards.
BOOLEANS = ("True", "FALSE")


def stack_with(lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"config:\n  agent-stack:cluster: {{context: sandbox}}\n  agent-stack:paperclip:\n{body}"


def variables(values):
    return ["env:", *(f"  V{index}: {value}" for index, value in enumerate(values))]


@pytest.fixture
def offline(tmp_path):
    def rendered(text):
        (tmp_path / "stack.yaml").write_text(text)
        return render(find_stack(None, tmp_path / "stack.yaml"))

    return rendered


def test_each_value_that_yaml_respells_is_refused_on_its_line(offline):
    values = (*RESPELT, ".inf", ".NaN")
    with pytest.raises(BadInput) as error:
        offline(stack_with(variables(values)))
    lines = str(error.value).splitlines()[1:]
    assert len(lines) == len(values)
    for index, line in enumerate(lines):
        assert f"stack.yaml:{index + 5}: paperclip.env.V{index}: YAML reads" in line


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("env: {A: 1.10}", "env.A: expected text: put it in quotes"),
        ("env: {A: 12345678901234567890123}", "env.A: expected text: put it in quotes"),
        ("graceSeconds: 030", "graceSeconds: YAML reads a leading 0 as octal"),
        ("nodeSelector: {1.0: a}", "nodeSelector.1.0: YAML does not read this key as text"),
        ("env: {NULL: a}", "env: YAML does not read this key as text"),
        ("tolerations: [{key: a, value: 1.0}]", r"tolerations\[0\].value: YAML reads"),
        ("env:\t{A:\t0022}", "env.A: YAML reads"),
        ("env: {<<: {A: &a 1e3}}", "env.A: YAML reads"),
        ("authSecret: {store: 2026-01-01}", "authSecret.store: YAML reads this as a date"),
    ],
)
def test_a_respelt_value_is_found_in_any_place(offline, line, expected):
    with pytest.raises(BadInput, match=f"stack.yaml:4: paperclip.{expected}"):
        offline(stack_with([line]))


def test_a_tagged_text_and_a_capitalised_boolean_reach_the_server(offline):
    objects = offline(stack_with(variables(["!!str 2026-01-01", "!!str 0022", *BOOLEANS]))).objects
    (data,) = (it["data"] for it in objects if it["metadata"]["name"] == "paperclip-config")
    assert [data[f"V{index}"] for index in range(4)] == ["2026-01-01", "0022", "true", "false"]


def test_a_number_may_be_spelt_any_way_where_a_number_is_meant(offline):
    lines = ["suspend: True", "graceSeconds: 1_0", "resources: {limits: {cpu: 1.50}}"]
    volume = "{name: a, configMap: {name: paperclip-config, defaultMode: 0440}}"
    patch = f"{{spec: {{template: {{spec: {{volumes: [{volume}]}}}}}}}}"
    text = f"{stack_with(lines)}  agent-stack:patches: {{Deployment/paperclip: {patch}}}\n"
    (server,) = (obj for obj in offline(text).objects if obj["kind"] == "Deployment")
    pod = server["spec"]["template"]["spec"]
    assert pod["volumes"][-1]["configMap"]["defaultMode"] == 0o440
    assert pod["containers"][0]["resources"]["limits"]["cpu"] == "1.5"


SHOW_VARIABLES = """
    import json, pathlib, pulumi
    from components import read_settings

    pathlib.Path("seen").write_text(json.dumps(pulumi.Config().require_object("paperclip")["env"]))
    read_settings()
"""


def test_under_the_engine_exactly_the_values_that_lose_their_meaning_are_refused(sandbox):
    program = sandbox.project("dev")
    program.write(SHOW_VARIABLES)
    program.pulumi("stack", "init", "dev")
    salt = program.stack_file.read_text().partition("encryptionsalt:")[2].splitlines()[0]
    values = (*RESPELT, *KEPT, *BOOLEANS)
    program.stack_file.write_text(f"{stack_with(variables(values))}encryptionsalt:{salt}\n")
    result = program.preview(check=False)
    assert result.returncode
    assert "Traceback" not in result.output
    seen = json.loads((program.folder / "seen").read_text())
    for index, value in enumerate(values):
        received = seen[f"V{index}"]
        text = received if isinstance(received, str) else json.dumps(received)
        changed = text != value.removeprefix("!!str ").strip("'\"")
        refused = f"paperclip.env.V{index}: YAML reads" in result.output
        assert (value, changed, refused) == (value, value not in KEPT, value in RESPELT)
