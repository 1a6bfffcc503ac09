"""The doctor's fixes, pasted from top to bottom, carry a stack through a killed first deploy."""

import contextlib
import json
import os
import subprocess

import psutil

from stackctl.cli import main
from tests.support.sandbox import PROJECT, run, wait_for


def test_the_fixes_work_in_the_order_printed(sandbox, monkeypatch, capsys):
    def doctor():
        status = main(["doctor", "--stack", "dev", "--format", "json"])
        checks = json.loads(capsys.readouterr().out)["checks"]
        return status, [it for it in checks if it["status"] != "ok"]

    def paste(*findings):
        script = "\n".join(it["fix"] for it in findings)
        for verb in ("up", "refresh"):
            script = script.replace(f"pulumi {verb}", f"pulumi {verb} --yes --skip-preview")
        run(["sh", "-ec", script], env, program.folder)

    def pending():
        saved = program.backend / ".pulumi/stacks/agent-stack/dev.json"
        operations = json.loads(saved.read_text())["checkpoint"]["latest"].get("pending_operations")
        return [it["resource"]["type"].rpartition(":")[2] for it in operations or ()]

    program, namespace = sandbox.project("dev"), "doctor-first-deploy"
    env = program.env | {"PATH": f"{program.folder}/.venv/bin{os.pathsep}{program.env['PATH']}"}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(program.folder)
    (program.folder / "policies").symlink_to(PROJECT / "policies")
    (program.folder / "auth").write_text("0" * 64)
    settings = {"namespace": namespace, "authSecret": {"existing": "mine", "key": "auth"}}
    program.edit(lambda config: config["agent-stack:paperclip"].update(settings))

    status, (secret, deploy) = doctor()
    assert (status, secret["id"], deploy["id"]) == (1, "missing-secret", "not-deployed")
    paste(secret)
    assert doctor() == (0, [deploy])

    # With the Secret gone again, the deploy waits for its pod until it is killed.
    sandbox.kubectl("delete", "secret", "mine", "-n", namespace)
    command = ["pulumi", "up", "--yes", "--skip-preview"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as up:
        try:
            wait_for(lambda: sandbox.get("deployment", "paperclip", namespace), timeout=120)
            wait_for(lambda: "Deployment" in pending())
        finally:
            plugins = psutil.Process(up.pid).children(recursive=True)
            for process in (up, *plugins):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    # Reading the state takes no passphrase.
    monkeypatch.delenv("PULUMI_CONFIG_PASSPHRASE_FILE")
    status, findings = doctor()
    ids = [it["id"] for it in findings]
    assert (status, ids[:2], ids[-1]) == (
        1,
        ["interrupted-deploy", "missing-secret"],
        "not-deployed",
    )
    assert "| stackctl backend reclaim --stack dev |" in findings[0]["fix"]
    paste(*findings)
    assert doctor() == (0, [])
