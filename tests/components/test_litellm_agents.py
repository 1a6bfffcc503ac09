"""The setting, and its init container in a real shell with a stand-in for uv."""

import functools
import json
from pathlib import Path

import pytest
import yaml

from agent_stack.components import SettingsError
from agent_stack.policies.checker import check
from tests.support.applications import Node
from tests.support.stacks import (
    LITELLM_AGENTS,
    render_minimal,
    render_settings,
    render_stack,
    settings_of,
)

PAPERCLIP = "Deployment/paperclip"
# It leaves a hermes behind before it fails, as a half-finished install may.
UV = """#!/bin/sh
echo "$*" >>"${0%/*}/calls"
for last; do :; done
if [ "$1" = venv ]; then exec mkdir -p "$last/bin"; fi
printf '#!/bin/sh\\necho %s\\n' "$last" >"${4%/*}/hermes"
chmod +x "${4%/*}/hermes"
eval "${THEN:-}"
"""


def with_agents(stack, **changes):
    return render_settings(
        settings_of(stack, paperclip={"litellmAgents": LITELLM_AGENTS | changes})
    )


@functools.cache
def production():
    return with_agents("production")


def test_it_is_off_by_default():
    frank = render_stack("frank")
    assert "hermes" not in json.dumps([frank.objects, frank.outputs]).lower()


def test_it_brings_no_finding_beside_policies_backups_and_restricted_pods():
    assert not check(production().objects).findings


def test_paperclip_may_reach_litellm_only_once_it_has_agents_there():
    def reaches(rendered):
        return "litellm" in json.dumps(rendered["NetworkPolicy/paperclip"]["spec"]["egress"])

    assert (reaches(render_stack("production")), reaches(production())) == (False, True)


def test_backups_leave_out_the_install_and_keep_hermes_home():
    job = json.dumps(production()["CronJob/paperclip-backup"])
    assert ("agent-bin/hermes-releases" in job, ".hermes" in job) == (True, False)


def test_both_agents_get_litellms_address_and_key(tmp_path):
    node = Node(tmp_path, production(), {"paperclip-llm-key": {"LITELLM_API_KEY": "key"}}, [])
    pod = node.pod(production()[PAPERCLIP]["spec"]["template"])
    server = pod.container("paperclip")
    own = [it for it in server.spec["env"] if it["name"].endswith("_API_KEY")]
    env = type(server)(pod, server.spec | {"env": own}).env
    options = json.loads(Path(env["OPENCODE_CONFIG"]).read_text())["provider"]["litellm"]["options"]
    assert options["baseURL"] == env["OLLAMA_BASE_URL"] == "http://litellm.litellm.svc:4000/v1"
    assert options["apiKey"] == "{env:LITELLM_API_KEY}"
    assert env["LITELLM_API_KEY"] == env["OLLAMA_API_KEY"] == "key"


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"hermesModel": "hermes-4"}, "hermesModel.*bypass LiteLLM"),
        ({"hermesModel": "local/Kimi-k2"}, "starts with kimi"),
        ({"hermesVersion": "latest"}, "a version"),
        ({"opencodeModels": []}, "opencodeModels"),
        ({"key": {"store": "BACKUP_PASSWORD"}}, "litellmAgents.key.*backup's own"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(changes, says):
    with pytest.raises(SettingsError, match=says):
        with_agents("production", **changes)


def test_it_needs_litellms_address():
    with pytest.raises(SettingsError, match=r"litellmAgents.*needs litellmUrl"):
        render_minimal(paperclip={"litellmAgents": LITELLM_AGENTS | {"key": {"existing": "key"}}})


class Init:
    def __init__(self, folder):
        self.calls = folder / "calls"
        (folder / "uv").write_text(UV)
        (folder / "uv").chmod(0o755)
        pod = Node(folder, production(), {}, [folder]).pod(
            production()[PAPERCLIP]["spec"]["template"]
        )
        self.container = pod.container("hermes-init")
        hire = json.loads(production().outputs["paperclipHireHermes"])
        self.hermes = Path(self.container.local(hire["adapterConfig"]["hermesCommand"]))
        self.config = Path(self.container.env["HERMES_HOME"], "config.yaml")

    def run(self, **env):
        done = self.container.run(env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    @property
    def version(self):
        return self.hermes.exists() and self.container.run([self.hermes]).stdout.strip()

    @property
    def releases(self):
        return len(list(self.hermes.parents[1].glob("hermes-releases/*")))


@pytest.fixture
def init(tmp_path):
    return Init(tmp_path)


def test_a_cold_volume_gets_the_pinned_hermes_once_and_the_config_every_time(init):
    init.run()
    init.calls.unlink()
    init.config.write_text("edited: true")
    init.run()
    assert (init.version, init.calls.exists()) == ("hermes-agent==0.19.0", False)
    assert yaml.safe_load(init.config.read_text())["model"]["default"] == "qwen-think-14b"


def test_a_new_version_or_a_broken_install_is_replaced(init):
    init.run()
    init.hermes.write_text("#!/missing/python")
    init.run()
    assert init.version == "hermes-agent==0.19.0"
    init.run(HERMES_VERSION="0.20.0")
    assert (init.version, init.releases) == ("hermes-agent==0.20.0", 1)


@pytest.mark.parametrize("then", ["exit 1", "sleep 60", 'echo false >>"${4%/*}/hermes"'])
def test_a_failed_install_keeps_the_old_one_and_lets_the_server_start(init, then):
    init.run()
    done = init.run(HERMES_VERSION="0.20.0", THEN=then, INSTALL_SECONDS="0.5")
    assert "0.20.0 was not installed" in done.stderr
    assert (init.version, init.releases) == ("hermes-agent==0.19.0", 1)


def test_an_interrupted_install_is_never_used_and_the_next_start_finishes(init):
    script = init.container.local(init.container.spec["command"][1])
    init.container.run(["sh", script, "install"], {"THEN": "kill -KILL $PPID"})
    assert (init.version, init.releases) == (False, 1)
    init.run()
    assert (init.version, init.releases) == ("hermes-agent==0.19.0", 1)


def test_a_volume_that_cannot_be_written_lets_the_server_start(init):
    done = init.run(AGENT_BIN="/dev/null/bin", HERMES_HOME="/dev/null/home")
    assert "config.yaml was not written" in done.stderr
    assert "was not installed" in done.stderr
