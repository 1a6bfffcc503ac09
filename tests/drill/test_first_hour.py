"""The four commands of docs/getting-started.md, typed on a terminal, on a bare cluster."""

import base64
import os
import shlex
import sys
from pathlib import Path

from stackctl.sandbox import kubeconfig
from tests.support.browser import ACCOUNT, Browser, printed_login
from tests.support.sandbox import PINNED_PACKAGES, PROJECT, run
from tests.support.terminal import converse

NAMESPACE = "paperclip-system"
FIRST_KEY, SECOND_KEY = "sk-ant-made-up-first", "sk-ant-made-up-second"
INIT = "stackctl init desk --context home --host desk.example.com"
SET_KEY = "pulumi config set --secret --path paperclip.secrets.agents.values.ANTHROPIC_API_KEY"
UP, ADMIN = "stackctl up", "stackctl bootstrap-admin"


def test_these_are_the_commands_in_the_manual():
    for page in ("README.md", "docs/getting-started.md"):
        assert f"{INIT} && cd desk\n{SET_KEY}\n{UP}\n{ADMIN}\n" in (PROJECT / page).read_text()


def test_four_commands_lead_to_an_admin_and_an_agent_that_has_its_key(start_sandbox, tmp_path):
    with start_sandbox(applications=True) as cluster:
        remove_custom_kinds(cluster)
        kubeconfig.add_contexts(cluster.sandbox.kubeconfig, ["home"])
        env = cluster.env | PINNED_PACKAGES
        env["PATH"] = f"{cluster.sandbox.bin}:{Path(sys.executable).parent}:{os.defpath}"
        desk, screens = tmp_path / "desk", []

        def type_in(line, *dialogue, folder=desk):
            done = converse(shlex.split(line), env, folder, dialogue)
            assert done.returncode == 0, done.stdout
            screens.append(done.stdout)
            return done.stdout

        assert "External Secrets:   not found" in type_in(INIT, folder=tmp_path)
        type_in(SET_KEY, ("value:", FIRST_KEY))
        type_in(UP, ("Deploy desk to home?", "yes"))
        url = run(["stackctl", "sandbox", "url"], env, desk).stdout.strip()
        stranger = Browser.at(url)
        assert stranger.try_to_sign_up() == "EMAIL_PASSWORD_SIGN_UP_DISABLED"
        password = [(prompt, ACCOUNT["password"]) for prompt in ("assword", "again")]
        login = printed_login(type_in(ADMIN, ("mail", ACCOUNT["email"]), *password))

        admin = Browser.at(login["url"])
        admin.sign_in()
        assert admin.is_admin
        assert stranger.try_to_sign_up() == "EMAIL_PASSWORD_SIGN_UP_DISABLED"
        assert stranger.send("GET", "companies").status in (401, 403)
        assert admin.run_claude_agent(tmp_path)["ANTHROPIC_API_KEY"] == FIRST_KEY

        type_in(SET_KEY, ("value:", SECOND_KEY))
        type_in(UP, ("Deploy desk to home?", "yes"))
        assert admin.run_claude_agent(tmp_path)["ANTHROPIC_API_KEY"] == SECOND_KEY
        assert "Failed: 0." in type_in("stackctl doctor")
        type_in("stackctl render")

        encoded = {it for s in cluster.list("secrets", NAMESPACE) for it in s["data"].values()}
        values = {base64.b64decode(it).decode() for it in encoded}
        assert SECOND_KEY in values
        assert len([it for it in values if len(it) == 64]) >= 4
        files = [
            *cluster.sandbox.backend.rglob("*"),
            *cluster.sandbox.pulumi_home.glob("logs/*"),
            *(it for it in desk.rglob("*") if ".venv" not in it.parts),
        ]
        visible = "".join([*screens, *(it.read_text("latin-1") for it in files if it.is_file())])
        secrets = [*values, *encoded, FIRST_KEY, ACCOUNT["password"]]
        assert [it for it in secrets if it in visible] == []


def remove_custom_kinds(cluster):
    """Leaves a storage class and an ingress class: no External Secrets, Cilium or cert-manager."""
    cluster.kubectl("delete", "customresourcedefinitions", "--all")
    cluster.kubectl("delete", "deployments", "--all", "--all-namespaces")
