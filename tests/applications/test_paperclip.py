"""The real Paperclip server and real PostgreSQL, fed what frank's settings render."""

import json
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from agent_stack.components.paperclip.litellm_agents import CLOUD_PREFIXES
from stackctl.doctor.checks.hermes import BROKEN_SESSIONS, REPAIR
from stackctl.doctor.database import psql
from stackctl.sandbox.runner.images import paperclip_packages
from stackctl.toolchain import tools
from stackctl.toolchain.cache import ensure
from tests.support.applications import DATABASE, Paperclip, Postgres, new_node
from tests.support.browser import through_traefik
from tests.support.pages import commands_in
from tests.support.sandbox import wait_for
from tests.support.stacks import LITELLM_AGENTS, render_settings, render_stack, settings_of

pytestmark = pytest.mark.slow
PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


@pytest.fixture(scope="module")
def rendered():
    return render_settings(settings_of("frank", paperclip={"litellmAgents": LITELLM_AGENTS}))


@pytest.fixture(scope="module")
def node(rendered, tmp_path_factory):
    folder, key = tmp_path_factory.mktemp("node"), {"paperclip-llm-key": {"LITELLM_API_KEY": "key"}}
    return new_node(folder, rendered, [folder / "bin"], **key)


@pytest.fixture(scope="module")
def database(node):
    with Postgres(node) as database:
        database.start()
        yield database


@pytest.fixture(scope="module")
def paperclip(node, database):
    with Paperclip(node) as paperclip:
        paperclip.start()
        yield paperclip


@pytest.fixture(scope="module")
def admin(node, rendered, paperclip):
    route, url = rendered["IngressRoute/paperclip"], rendered.outputs["paperclipUrl"]
    with through_traefik(node.folder, route, url, paperclip.port) as browser:
        browser.become_admin()
        yield browser


def test_it_boots_and_migrates_as_a_role_with_no_special_rights(paperclip, database):
    # Bitnami's image lets the role create databases, which Paperclip does not do.
    rights = "rolsuper, rolcreaterole"
    assert database.sql(f"SELECT {rights} FROM pg_roles WHERE rolname = user") == ["f|f"]
    owners = database.sql("SELECT tableowner FROM pg_tables WHERE schemaname = 'public'")
    assert len(owners) > 200
    assert set(owners) == {"paperclip"}


def test_the_database_lines_of_the_frank_page_work(paperclip, database):
    lines = [words for words in commands_in("frank.md", "kubectl") if "postgresql" in words]
    query, dump = (words[words.index("--") + 1 :][:3] for words in lines)
    for (*shell, script), more, says in (
        (query, "-Atc 'SELECT current_database()'", "paperclip"),
        (dump, "| pg_restore --list", "TABLE DATA public companies"),
    ):
        done = database.container.run([*shell, f"{script} {more}"])
        assert says in done.stdout, done.stderr


def test_every_probe_passes_as_the_kubelet_sends_it(paperclip, database):
    assert all(server.passes(probe) for server in (paperclip, database) for probe in PROBES)


def test_the_probe_would_fail_without_its_host_header(paperclip, monkeypatch):
    monkeypatch.delitem(paperclip.container.spec["readinessProbe"]["httpGet"], "httpHeaders")
    assert not paperclip.passes("readinessProbe")


def test_every_way_in_is_allowed_and_no_other(paperclip, rendered):
    (route,) = rendered["IngressRoute/paperclip"]["spec"]["routes"]
    hosts = [
        *re.findall(r"`(.+?)`", route["match"]),
        rendered["Service/paperclip-lb"]["metadata"]["annotations"]["lbipam.cilium.io/ips"],
        "paperclip-lb",
        "paperclip-lb.paperclip-system",
        "paperclip-lb.paperclip-system.svc",
        "paperclip-lb.paperclip-system.svc.cluster.local",
        urlsplit(paperclip.container.variables["PAPERCLIP_API_URL"]).hostname,
    ]
    assert {paperclip.health(f"{host}:3100").status for host in hosts} == {200}
    assert paperclip.health("other.example.test").status == 403


def test_signing_up_and_writing_work_through_the_proxy(admin, database):
    admin.post("companies", name="Through the proxy")
    assert "Through the proxy" in database.sql("SELECT name FROM companies")
    assert all("; Secure" in cookie for cookie in admin.cookies)


def test_an_agent_calls_back_on_loopback_and_never_sees_the_signing_secret(admin, paperclip, node):
    company, report = admin.post("companies", name="Agents")["id"], node.folder / "report"
    seen = admin.environment_of(admin.hire_reporter(company, report), report)
    assert seen["PAPERCLIP_API_URL"] == f"http://127.0.0.1:{paperclip.port}"
    # It does inherit other variables, so the secret's absence is no accident of this test.
    assert node.secrets[DATABASE]["password"] in seen["DATABASE_URL"]
    assert node.secrets["paperclip-auth"]["BETTER_AUTH_SECRET"] not in str(seen)
    assert seen["AGENT_MEMORY_LIMIT_MIB"] == str(12 * 1024)


def from_package(file, expression):
    """Evaluates JavaScript, with one of the server's own modules as `it`."""
    path = json.dumps(str(paperclip_packages() / "@paperclipai" / file))
    program = f"import({path}).then(it => console.log(JSON.stringify({expression})))"
    return json.loads(subprocess.check_output([ensure(tools.PAPERCLIP) / "node", "-e", program]))


def test_an_agent_on_acp_inherits_the_memory_limit_too(paperclip):
    env = {name: value for name, value in paperclip.container.env.items() if "MEMORY" in name}
    inherit = f"it.projectAcpxInheritedHostEnvironment({json.dumps(env)}, 'claude', true)"
    seen = from_package("adapter-utils/dist/acpx-engine/execute.js", inherit)
    assert seen == {"LC_AGENT_MEMORY_LIMIT_MIB": str(12 * 1024)}


def test_the_refused_prefixes_are_those_that_the_adapter_sends_to_a_cloud():
    constants = "hermes-paperclip-adapter/dist/shared/constants.js"
    hints = from_package(constants, "it.MODEL_PREFIX_PROVIDER_HINTS")
    # Only what follows the last slash is compared, so a prefix with a slash matches nothing.
    assert {it for it, to in hints if to != "auto" and "/" not in it} == set(CLOUD_PREFIXES)


# Stands in for either program: it lists a model, or writes down how it was called.
RECORDER = """#!/bin/sh
[ "$1" != models ] || exec echo litellm/qwen-coder-14b
cat >/dev/null
{ printf '%s\\0' "$@"; env -0; } >"$0.part" && mv "$0.part" "$0.call"
echo 'session_id: 20260416_101500_a1b2c3'
"""


@pytest.mark.parametrize(
    ("adapter", "given"),
    [
        ("Opencode", {"litellm/qwen-coder-14b", "LITELLM_API_KEY=key"}),
        ("Hermes", {"qwen-think-14b", "OLLAMA_API_KEY=key"}),
    ],
)
def test_an_agent_that_is_hired_with_the_outputs_runs_on_litellms_model(
    admin, paperclip, database, rendered, node, adapter, given
):
    hire = json.loads(rendered.outputs[f"paperclipHire{adapter}"])
    config, program = hire["adapterConfig"], node.folder / "bin/opencode"
    if "hermesCommand" in config:
        program = config["hermesCommand"] = paperclip.container.local(config["hermesCommand"])
    Path(program).parent.mkdir(parents=True, exist_ok=True)
    Path(program).write_text(RECORDER)
    Path(program).chmod(0o755)
    company = admin.post("companies", name=adapter)["id"]
    agent = admin.post(f"companies/{company}/agents", name=adapter, **hire)["id"]
    run = admin.post(f"agents/{agent}/heartbeat/invoke")["id"]
    ended = f"FROM heartbeat_runs WHERE id = '{run}' AND finished_at IS NOT NULL"
    outcome = wait_for(lambda: database.sql(f"SELECT status, error, session_id_after {ended}"), 120)
    assert outcome == ["succeeded||"]
    call = set(Path(f"{program}.call").read_text().split("\0"))
    assert {*given, "AGENT_MEMORY_LIMIT_MIB=12288"} <= call
    assert "--provider" not in call


def test_the_doctor_finds_broken_hermes_sessions_and_its_repair_clears_only_those(admin, database):
    def run(sql, **options):
        command = psql("POSTGRES_PASSWORD", "paperclip", "paperclip", sql, **options)
        done = database.container.run(command)
        assert done.returncode == 0, done.stderr
        return sorted(done.stdout.splitlines())

    company = admin.post("companies", name="Sessions")["id"]
    agent = admin.hire_reporter(company, "/dev/null")
    database.sql(f"""
        INSERT INTO agent_task_sessions
            (company_id, agent_id, adapter_type, task_key, session_params_json, session_display_id)
        SELECT '{company}', '{agent}', kind, task, json_build_object('sessionId', id), left(id, 16)
        FROM (VALUES
            ('hermes_local', 'word', 'from'), ('hermes_local', 'cut', '20260416_101500_'),
            ('hermes_local', 'sound', '20260416_101500_a1b2c3'), ('hermes_local', 'empty', NULL),
            ('opencode_local', 'other', 'from')
        ) session (kind, task, id)
    """)
    assert run(BROKEN_SESSIONS) == ["Reporter: cut", "Reporter: word"]
    assert run(REPAIR, writes=True) == ["UPDATE 2"]
    assert run(BROKEN_SESSIONS) == []


def test_an_outage_of_the_database_makes_it_unready_and_no_more(paperclip, database):
    database.stop()
    assert not database.passes("readinessProbe")
    assert not paperclip.passes("readinessProbe")
    assert paperclip.passes("livenessProbe")
    database.start()
    wait_for(lambda: paperclip.passes("readinessProbe"))


def test_it_waits_for_a_late_database_but_not_for_ever(paperclip, database):
    wait = paperclip.pod.container("wait-for-database")
    database.stop()
    gave_up = wait.run(env={"WAIT_SECONDS": "1"})
    with wait.start() as waiting:
        assert b"Waiting" in waiting.stdout.readline()
        database.start()
        assert waiting.wait(30) == 0
    assert gave_up.returncode == 1
    assert "ECONNREFUSED" in gave_up.stderr
    assert wait.variables["PG_PASSWORD"] not in gave_up.stdout + gave_up.stderr


def test_its_own_dumps_stay_on_while_nothing_else_backs_it_up(paperclip):
    assert paperclip.health().json["databaseBackup"]["enabled"]


def test_it_calls_no_one(paperclip, admin):
    assert "NOT LOOPBACK" not in paperclip.log


def read_by_the_server():
    """Variables that its code reads by name, as `env.NAME`, `env["NAME"]` or `read("NAME")`."""
    pattern = r"""([eE]nv\??\.|["'])[A-Z][A-Z0-9_]+"""
    folders = [paperclip_packages() / f"@paperclipai/{name}/dist" for name in ("server", "shared")]
    folders.append(paperclip_packages() / "@aws-sdk/credential-provider-env/dist-es")
    found = subprocess.check_output(["grep", "-rhoE", "--include=*.js", pattern, *folders])
    return set(re.findall(r"[A-Z][A-Z0-9_]+$", found.decode(), re.MULTILINE))


@pytest.mark.parametrize("stack", ["frank", "dev", "production"])
def test_every_variable_that_we_set_is_one_that_it_reads(stack):
    rendered = render_stack(stack)
    names = {
        each["name"] for each in rendered.container("Deployment/paperclip", "paperclip")["env"]
    }
    names |= rendered["ConfigMap/paperclip-config"]["data"].keys()
    # Kubernetes reads the first, to build DATABASE_URL. The others are for agents.
    others = {"PG_PASSWORD", "AGENT_MEMORY_LIMIT_MIB", "LC_AGENT_MEMORY_LIMIT_MIB"}
    assert names - read_by_the_server() == others
