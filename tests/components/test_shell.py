import json
import subprocess

import pytest

from tests.support.stacks import by_name, render_settings, render_stack, settings_of

RUFLO = "Deployment/ruflo"
SHOW = "printenv ANTHROPIC_BASE_URL ANTHROPIC_AUTH_TOKEN ANTHROPIC_MODEL ANTHROPIC_SMALL_FAST_MODEL"
LITELLM = "http://litellm.litellm.svc:4000"


def with_shell(**changes):
    return render_settings(settings_of("frank", paperclip=None, ruflo={"shell": changes}))


def test_the_shell_is_declared_s6_and_keeps_pid_1():
    frank = render_stack("frank")
    annotations = frank[RUFLO]["spec"]["template"]["metadata"]["annotations"]
    assert annotations["init.agent-stack/ruflo-shell"] == "s6"
    assert "shareProcessNamespace" not in frank.pod(RUFLO)
    assert "command" not in frank.container(RUFLO, "ruflo-shell")


def test_pulumi_and_the_startup_probe_both_outlast_a_cold_install():
    frank = render_stack("frank")
    probe = frank.container(RUFLO, "ruflo-shell")["startupProbe"]
    assert probe["periodSeconds"] * probe["failureThreshold"] == 30 * 60
    assert int(frank[RUFLO]["metadata"]["annotations"]["pulumi.com/timeoutSeconds"]) > 30 * 60


def test_one_mosh_range_gives_both_sets_of_ports():
    rendered = with_shell(mosh={"first": 61000, "count": 2})
    container = by_name(rendered.container(RUFLO, "ruflo-shell")["ports"])
    service = rendered["Service/ruflo-shell"]["spec"]["ports"]
    assert [(port["port"], container[port["targetPort"]]["containerPort"]) for port in service] == [
        (22, 2222),
        (61000, 61000),
        (61001, 61001),
    ]


def test_a_new_key_restarts_the_pod_and_a_new_tool_does_not():
    def template(key, **changes):
        keys = {"existing": None, "authorized": [f"ssh-ed25519 AAAA{key} laptop"]}
        return with_shell(sshKeys=keys, **changes)[RUFLO]["spec"]["template"]

    assert template("one") == template("one", inventory={"pipx": ["httpie"]})
    assert template("one") != template("two")


def test_the_shell_is_reachable_while_the_application_is_not_ready():
    frank = render_stack("frank")
    assert frank["Service/ruflo-shell"]["spec"]["publishNotReadyAddresses"] is True
    assert "publishNotReadyAddresses" not in frank["Service/ruflo-web"]["spec"]


def run_start_hooks(folder, image_hooks):
    """Runs ours and the image's in order of name, and stops at a failure, as s6 does."""
    frank = render_stack("frank")
    files = frank["ConfigMap/ruflo-shell-memory"]["data"]
    ours = {
        mount["subPath"]: files[mount["subPath"]]
        for mount in frank.container(RUFLO, "ruflo-shell")["volumeMounts"]
        if mount["mountPath"].startswith("/etc/cont-init.d/")
    }
    for name, text in (ours | image_hooks).items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    env = {"PATH": "/usr/bin:/bin", "AGENT_HOME": str(folder / "home")}
    hooks = sorted(ours | image_hooks)
    return all(subprocess.run([folder / name], env=env).returncode == 0 for name in hooks)


@pytest.mark.parametrize(
    ("install", "installed"),
    [
        pytest.param('mkdir -p "$venv" && touch "$venv/croniter"', True, id="PyPI answers"),
        pytest.param('mkdir -p "$venv" && false', False, id="no PyPI"),
        pytest.param("false", False, id="no Python to download"),
    ],
)
def test_the_first_start_does_not_depend_on_the_internet(tmp_path, install, installed):
    venv = tmp_path / "home/.willikins-agent/.venv"
    hook = f'#!/bin/sh\nvenv="{venv}"\n[ -d "$venv" ] || {{ {install}; }}\n'
    assert run_start_hooks(tmp_path, {"20-venv": hook})
    assert (venv / "croniter").exists() == installed


def test_an_image_without_that_hook_gets_no_folder_for_it(tmp_path):
    assert run_start_hooks(tmp_path, {})
    assert not (tmp_path / "home").exists()


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a real shell that has read the rendered profile."""
    (profile,) = render_stack("frank")["ConfigMap/ruflo-shell-claude-local"]["data"].values()
    (tmp_path / "profile").write_text(profile.replace("/proc/1/environ", f"{tmp_path}/environ"))
    (tmp_path / "home").mkdir()

    def run(line, program="bash", **env):
        return subprocess.run(
            [program, "-c", f". ./profile\n{line}"],
            cwd=tmp_path,
            env={"PATH": "/usr/bin:/bin", "HOME": str(tmp_path / "home"), **env},
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )

    return run


def test_claude_local_runs_one_command_and_leaves_the_shell_unchanged(shell):
    result = shell(f'claude-local {SHOW}; echo "[$ANTHROPIC_MODEL]"', OPENAI_API_KEY="virtual")
    assert result.stdout.split() == [LITELLM, "virtual", "qwen-coder-14b", "gemma-12b", "[]"]


def test_claude_local_alone_exports_into_the_shell(shell):
    result = shell(f"claude-local; {SHOW}", OPENAI_API_KEY="k", RUFLO_LOCAL_MODEL="think")
    assert result.stdout.split() == [LITELLM, "k", "think", "gemma-12b"]


def test_claude_local_keeps_arguments_and_the_exit_status(shell):
    result = shell("""claude-local sh -c 'echo "$1"; exit 7' - 'a  $(b)'""", OPENAI_API_KEY="k")
    assert (result.stdout, result.returncode) == ("a  $(b)\n", 7)


def test_over_ssh_the_key_comes_from_pid_1_and_the_banners_address_is_corrected(shell, tmp_path):
    (tmp_path / "environ").write_bytes(b"X_OPENAI_API_KEY=no\0OPENAI_API_KEY=a=b\0Y=1\0")
    result = shell(f"claude-local {SHOW}", LITELLM_BASE_URL="http://litellm.litellm-system:4000")
    assert result.stdout.split()[:2] == [LITELLM, "a=b"]


def test_claude_local_without_a_key_fails_and_touches_nothing(shell, tmp_path):
    result = shell("claude-local touch ran")
    assert (result.returncode, "no OPENAI_API_KEY" in result.stderr) == (1, True)
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / ".mcp.json").exists()


def test_mcp_json_is_written_else_copied_and_never_overwritten(shell, tmp_path):
    seeded = tmp_path / ".mcp.json"
    shell("claude-local true", OPENAI_API_KEY="k")
    assert json.loads(seeded.read_text())["mcpServers"]["ruflo"]["command"] == "npx"
    (tmp_path / "home/.mcp.json").write_text("from home")
    shell("claude-local true", OPENAI_API_KEY="k")
    assert "npx" in seeded.read_text()
    seeded.unlink()
    shell("claude-local true", OPENAI_API_KEY="k")
    assert seeded.read_text() == "from home"


def test_a_posix_login_shell_skips_the_profile(shell):
    result = shell("echo logged in", program="sh")
    assert (result.stdout, result.stderr) == ("logged in\n", "")
