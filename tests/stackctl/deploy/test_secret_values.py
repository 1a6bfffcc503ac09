"""Values from `pulumi config set --secret`, and `objects`, on the real engine and API server."""

import base64
import json

import pytest

from stackctl.cli import main
from tests.support.recordings import edited
from tests.support.sandbox import POLICY_PACK, run

NAMESPACE = "secret-values"
API_KEY = "paperclip.secrets.agents.values.ANTHROPIC_API_KEY"
PASSWORD = "paperclip.database.password.value"
# Each value holds this, so one search finds any of them.
MARK = "c0ffee5ec2e7"
VALUES = {
    API_KEY: f"{MARK} with $(spaces) and 'quotes'",
    PASSWORD: f"{MARK}-password",
    "paperclip.database.adminPassword.value": f"{MARK}-admin",
    "paperclip.authSecret.value": f"{MARK}-auth",
    "paperclip.masterKey.value": MARK.ljust(64, "0"),
    'objects[0].stringData[".dockerconfigjson"]': json.dumps({"auths": {}, "note": MARK}),
}
PULL_SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "mirror", "namespace": NAMESPACE},
    "type": "kubernetes.io/dockerconfigjson",
}


def set_secret(program, path, value):
    command = ["pulumi", "config", "set", "--secret", "--path", path]
    run(command, program.env, program.folder, input=value)


def assert_no_value(*texts):
    encoded = base64.b64encode(MARK.encode()).decode()
    assert not [form for form in (MARK, encoded) for text in texts if form in text]


def tokens(report):
    return [line for line in report.splitlines() if line.startswith("Accept: ")]


def live(sandbox, name, key):
    return base64.b64decode(sandbox.get("secret", name, NAMESPACE)["data"][key]).decode()


@pytest.fixture(scope="module")
def deployed(sandbox):
    program = sandbox.project("dev")
    program.pulumi("stack", "init", "dev")
    cluster = {"imagePullSecrets": ["mirror"], "labels": {"team": "ai"}}
    edited(program, cluster=cluster, paperclip={"namespace": NAMESPACE}, objects=[PULL_SECRET])
    for path, value in VALUES.items():
        set_secret(program, path, value)
    assert_no_value(program.pulumi("up", "--yes", "--diff", *POLICY_PACK).output)
    return program


def files_of(program):
    files = [program.stack_file, *filter(lambda it: it.is_file(), program.backend.rglob("*"))]
    return [file.read_text() for file in files]


def test_the_values_reach_the_cluster_and_no_file_or_report(sandbox, dev, stackctl):
    assert live(sandbox, "paperclip-agents-values", "ANTHROPIC_API_KEY") == VALUES[API_KEY]
    assert live(sandbox, "paperclip-db-postgresql-values", "password") == VALUES[PASSWORD]
    assert MARK in live(sandbox, "mirror", ".dockerconfigjson")
    assert sandbox.list("externalsecrets", NAMESPACE) == []
    results = [stackctl(command) for command in ("check", "render", "preview", "doctor")]
    assert [it.returncode for it in results] == [0] * 4
    assert "no changes" in results[2].stdout
    assert "drift" not in results[3].stdout.lower()
    others = sandbox.kubectl("get", "all,configmaps,events", "-n", NAMESPACE, "-oyaml").stdout
    assert_no_value(*(it.output for it in results), *files_of(dev), others)


def test_offline_commands_need_no_passphrase_and_see_what_changed(dev, monkeypatch, capfd):
    old = dev.folder / "old.yaml"
    old.write_text(dev.stack_file.read_text())
    set_secret(dev, API_KEY, f"{MARK}-new")
    new_key = dev.folder / "key.yaml"
    new_key.write_text(dev.stack_file.read_text())
    set_secret(dev, PASSWORD, f"{MARK}-new")
    monkeypatch.delenv("PULUMI_CONFIG_PASSPHRASE_FILE")
    monkeypatch.setenv("PATH", "")

    assert main(["diff", str(old), str(new_key)]) == 0
    assert "downtime: Deployment secret-values/paperclip" in capfd.readouterr().out
    assert main(["diff", str(new_key), str(dev.stack_file)]) == 1
    report = capfd.readouterr().out
    assert "data-loss: Secret secret-values/paperclip-db-postgresql-values" in report
    assert "It is protected" in report


def test_a_new_database_password_is_reported_and_refused(sandbox, dev, stackctl, capfd):
    old = dev.folder / "old.yaml"
    old.write_text(dev.stack_file.read_text())
    set_secret(dev, PASSWORD, f"{MARK}-new")
    main(["diff", str(old), str(dev.stack_file)])
    offline = capfd.readouterr().out
    ours, plain = stackctl("up", "--yes"), dev.up(check=False)
    assert ours.returncode == 1
    assert "data-loss: Secret secret-values/paperclip-db-postgresql-values" in ours.stdout
    assert tokens(ours.stdout) == tokens(offline) != []
    assert plain.returncode != 0
    assert "protect" in plain.output
    assert live(sandbox, "paperclip-db-postgresql-values", "password") == VALUES[PASSWORD]
    assert_no_value(ours.output, plain.output, *files_of(dev))


def test_the_same_password_encrypted_anew_is_no_change(dev, stackctl):
    set_secret(dev, PASSWORD, VALUES[PASSWORD])
    assert "no changes" in stackctl("preview").stdout


def test_a_new_api_key_reaches_a_new_pod(sandbox, deployed, stackctl, monkeypatch):
    def pods():
        return {it["metadata"]["uid"] for it in sandbox.list("pods", NAMESPACE)}

    deployed.enter(monkeypatch)
    before = pods()
    set_secret(deployed, API_KEY, f"{MARK}-new")
    result = stackctl("up", "--yes")
    assert result.returncode == 0, result.output
    assert "The change reaches Deployment paperclip with its new pods" in result.stdout
    assert "could not be reviewed" not in result.stdout
    assert live(sandbox, "paperclip-agents-values", "ANTHROPIC_API_KEY") == f"{MARK}-new"
    assert len(pods() - before) == 1
    assert_no_value(result.output, *files_of(deployed))


def test_a_deleted_password_is_put_back_by_the_next_deploy(
    sandbox, deployed, stackctl, monkeypatch
):
    deployed.enter(monkeypatch)
    sandbox.kubectl("delete", "secret", "paperclip-db-postgresql-values", "-n", NAMESPACE)
    diagnosis = stackctl("doctor")
    assert diagnosis.returncode == 1
    assert "up --refresh" in diagnosis.stdout
    assert "create secret" not in diagnosis.stdout
    # With the old Secret gone, nothing shows that the stack file still has the same password.
    blocked = stackctl("preview").stdout
    assert "does not bring back" not in blocked
    (token,) = tokens(blocked)
    result = stackctl("up", "--yes", "--accept", token.removeprefix("Accept: "))
    assert result.returncode == 0, result.output
    assert live(sandbox, "paperclip-db-postgresql-values", "password") == VALUES[PASSWORD]
