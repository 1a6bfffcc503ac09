"""The commands of docs/tutorial.md, read from the page and typed on a terminal, in the sandbox."""

import base64
import os
import shlex
import sys
from pathlib import Path

import pytest

from stackctl.sandbox import lifecycle
from stackctl.sandbox.folder import Sandbox
from stackctl.toolchain.cache import ensure
from tests.support.browser import ACCOUNT, Browser, printed_login
from tests.support.sandbox import PINNED_PACKAGES, PROJECT, SandboxCluster
from tests.support.terminal import converse
from tests.support.tools import CURRENT_PULUMI
from tests.test_docs import shell_lines

NAMESPACE = "paperclip-system"
FIRST_KEY, SECOND_KEY = "sk-ant-made-up-first", "sk-ant-made-up-second"
NEW_IMAGE = "ghcr.io/paperclipai/paperclip:2026.1123.0"
SET_KEY = "pulumi config set --secret --path paperclip.secrets.agents.values.ANTHROPIC_API_KEY"
UP, ADMIN, ROLLBACK = "stackctl up", "stackctl bootstrap-admin", "stackctl rollback"
PORT_FORWARD = "kubectl --context home -n paperclip-system port-forward svc/paperclip-lb 3100:http"
# These would change the machine that runs the tests, or need a real kubelet.
NOT_RUN = [
    "pipx install .",
    "pulumi login --local",
    "kind create cluster",
    "kubectl config rename-context kind-kind home",
    "curl -sfL https://get.k3s.io | sh -",
    'sudo install -m 600 -o "$USER" /etc/rancher/k3s/k3s.yaml "$KUBECONFIG"',
    "kubectl config rename-context default home",
    PORT_FORWARD,
]
# A line that is added to the page, such as another installer, is not run unless it starts so.
SAFE_TO_RUN = ("stackctl ", "pulumi config ", "kubectl config ", "mkdir ", "export ", "eval ")
ANSWERS = {
    SET_KEY: [("value:", FIRST_KEY)],
    UP: [("Deploy desk to home?", "yes")],
    ADMIN: [
        ("mail", ACCOUNT["email"]),
        ("assword", ACCOUNT["password"]),
        ("again", ACCOUNT["password"]),
    ],
    ROLLBACK: [("Type the stack's name, desk, to go on:", "desk")],
}


def tutorial_commands():
    """Returns the page's commands that the test runs, in the page's order."""
    lines = list(shell_lines(PROJECT / "docs/tutorial.md"))
    assert [it for it in lines if not it.startswith(SAFE_TO_RUN) or it in NOT_RUN] == NOT_RUN
    return [it for it in lines if it not in NOT_RUN]


class Reader:
    """Types the page's commands in order. As in one shell, the folder and variables carry over."""

    def __init__(self, env, folder, shell_state):
        self.env, self.folder, self.shell_state = env, folder, shell_state
        self.commands_left, self.screens = tutorial_commands(), []

    def follow_through(self, start):
        """Types up to the next command that has this start, inclusive, and returns its screen."""
        while True:
            line = self.commands_left.pop(0)
            screen = self.type(line, *ANSWERS.get(line, []))
            if line.startswith(start):
                return screen

    def type(self, line, *dialogue):
        script = f"{line} && env -0 > {shlex.quote(str(self.shell_state))}"
        done = converse(["bash", "-c", script], self.env, self.folder, dialogue, timeout=600)
        assert done.returncode == 0, f"$ {line}\n{done.stdout}"
        self.env = dict(it.split("=", 1) for it in self.shell_state.read_text().split("\0") if it)
        self.folder = Path(self.env["PWD"])
        self.screens.append(done.stdout)
        return done.stdout


@pytest.fixture
def cluster(tmp_path):
    """The sandbox that the page starts. It is stopped even if the test fails before that step."""
    sandbox = Sandbox(tmp_path / "tutorial" / ".sandbox")
    yield SandboxCluster(sandbox)
    lifecycle.stop(sandbox)


@pytest.fixture
def reader(tmp_path):
    """A reader who has installed stackctl and Pulumi, and whose shell is in the clone."""
    programs = [Path(sys.executable).parent, ensure(CURRENT_PULUMI), os.defpath]
    env = os.environ | PINNED_PACKAGES | {"PATH": os.pathsep.join(map(str, programs))}
    (clone := tmp_path / "agent-stack").mkdir()
    return Reader(env, clone, tmp_path / "shell-state")


def test_the_four_commands_in_the_readme_are_the_tested_ones():
    commands = tutorial_commands()
    four = commands[commands.index(ADMIN) - 3 :][:4]
    assert four[0].startswith("stackctl init ")
    assert "\n".join(["```sh", *four, "```"]) in (PROJECT / "README.md").read_text()


def test_the_tutorial_leads_to_an_agent_with_its_key_and_undoes_an_upgrade(
    reader, cluster, tmp_path
):
    reader.follow_through("kubectl config set-context")
    make_like_a_new_k3s(cluster)
    chosen = reader.follow_through("stackctl init")
    assert "Storage class:      local-path" in chosen
    assert "External Secrets:   not found" in chosen
    assert PORT_FORWARD in reader.follow_through(UP)

    stranger = Browser.at(reader.type("stackctl sandbox url").strip())
    assert stranger.try_to_sign_up() == "EMAIL_PASSWORD_SIGN_UP_DISABLED"
    admin = Browser.at(printed_login(reader.follow_through(ADMIN))["url"])
    admin.sign_in()
    assert admin.is_admin
    assert stranger.try_to_sign_up() == "EMAIL_PASSWORD_SIGN_UP_DISABLED"
    assert stranger.send("GET", "companies").status in (401, 403)

    company = admin.post("companies", name="Example Co")["id"]

    def key_of_a_new_agent():
        return admin.run_claude_agent(tmp_path, company)["ANTHROPIC_API_KEY"]

    assert key_of_a_new_agent() == FIRST_KEY
    reader.type(SET_KEY, ("value:", SECOND_KEY))
    reader.type(UP, *ANSWERS[UP])
    assert key_of_a_new_agent() == SECOND_KEY

    tasks, old_image = f"companies/{company}/issues", running_image(cluster)
    admin.post(tasks, title="Before the upgrade")
    upgraded = reader.follow_through(UP)
    assert running_image(cluster) == NEW_IMAGE != old_image
    admin.post(tasks, title="After the upgrade")
    assert {it["title"] for it in admin.get(tasks)} == {"Before the upgrade", "After the upgrade"}

    assert "Saved the restore point" in upgraded
    assert "\nRolled paperclip back to" in reader.follow_through(ROLLBACK)
    assert [it["title"] for it in admin.get(tasks)] == ["Before the upgrade"]
    assert running_image(cluster) == old_image
    assert NEW_IMAGE not in (reader.folder / "Pulumi.desk.yaml").read_text()

    assert key_of_a_new_agent() == SECOND_KEY
    assert "Failed: 0." in reader.follow_through("stackctl doctor")
    reader.type("stackctl render")
    assert visible_secrets(cluster, reader) == []

    reader.follow_through("stackctl sandbox stop")
    assert not lifecycle.is_running(cluster.sandbox)
    assert reader.commands_left == []


def make_like_a_new_k3s(cluster):
    """Leaves an ingress class and local-path, which binds late, and no custom kind."""
    cluster.kubectl("delete", "customresourcedefinitions", "--all")
    cluster.kubectl("delete", "deployments", "--all", "--all-namespaces")
    cluster.kubectl("delete", "storageclasses", "--field-selector=metadata.name!=local-path")
    default = "storageclass.kubernetes.io/is-default-class=true"
    cluster.kubectl("annotate", "--overwrite", "storageclass/local-path", default)


def running_image(cluster):
    pod = cluster.get("deployment", "paperclip", NAMESPACE)["spec"]["template"]["spec"]
    return next(it["image"] for it in pod["containers"] if it["name"] == "paperclip")


def visible_secrets(cluster, reader):
    """Returns the secrets that show on a screen, in the project, or in Pulumi's state or logs."""
    encoded = {it for s in cluster.list("secrets", NAMESPACE) for it in s["data"].values()}
    values = {base64.b64decode(it).decode() for it in encoded}
    assert SECOND_KEY in values
    assert len([it for it in values if len(it) == 64]) >= 4
    files = [
        *cluster.sandbox.backend.rglob("*"),
        *cluster.sandbox.pulumi_home.glob("logs/*"),
        *(it for it in reader.folder.rglob("*") if ".venv" not in it.parts),
    ]
    visible = "".join([*reader.screens, *(it.read_text("latin-1") for it in files if it.is_file())])
    return [it for it in [*values, *encoded, FIRST_KEY, ACCOUNT["password"]] if it in visible]
