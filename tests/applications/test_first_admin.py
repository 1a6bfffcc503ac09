"""A real Paperclip whose sign-up is open: the invite, and what an uninvited account can do."""

from types import SimpleNamespace

import pytest

from stackctl.actions.invite import create_invite
from stackctl.errors import Failure
from stackctl.live.sign_up import PROBE, read_probe
from tests.support.applications import Paperclip, Postgres, new_node
from tests.support.browser import ACCOUNT, STRANGER, Browser
from tests.support.stacks import render_stack

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    rendered = render_stack("frank")
    node = new_node(tmp_path_factory.mktemp("node"), rendered)
    temporary = tmp_path_factory.mktemp("tmp")

    with Postgres(node) as database:
        database.start()
        paperclip = Paperclip(node)
        yield SimpleNamespace(
            container=paperclip.for_exec({"TMPDIR": str(temporary)}),
            database=database,
            paperclip=paperclip,
            temporary=temporary,
            url=rendered.outputs["paperclipUrl"],
        )


@pytest.fixture(scope="module")
def running(site):
    with site.paperclip:
        site.paperclip.start()
        yield site.paperclip


@pytest.fixture
def server(site, running):
    site.database.sql('DELETE FROM instance_user_roles; DELETE FROM "user"')
    return running


@pytest.fixture
def stranger(site, server):
    browser = Browser(site.url, server.port)
    assert browser.try_to_sign_up() is None
    return browser


def test_only_the_latest_invite_makes_an_admin_and_then_there_are_no_more(site, server):
    earlier, latest = (create_invite(site.container).url for _ in range(2))
    assert latest.startswith(f"{site.url}/invite/")
    assert not [*site.temporary.iterdir(), *server.home.rglob("config.json")]

    browser = Browser(site.url, server.port)
    browser.post("auth/sign-up/email", **ACCOUNT)

    def accept(url):
        path = f"invites/{url.rpartition('/')[2]}/accept"
        return browser.send("POST", path, {"requestType": "human"}).status

    assert accept(earlier) == 404
    assert site.database.sql("SELECT role FROM instance_user_roles") == []
    assert accept(latest) == 202
    assert site.database.sql("SELECT role FROM instance_user_roles") == ["instance_admin"]
    with pytest.raises(Failure, match="already has an admin"):
        create_invite(site.container)


def test_the_first_stranger_can_claim_it_and_then_run_any_command(site, stranger, tmp_path):
    assert stranger.send("POST", "companies", {"name": "Too early"}).status == 403
    stranger.post("bootstrap/claim")
    company, report = stranger.post("companies", name="Taken")["id"], tmp_path / "report"
    assert "DATABASE_URL" in stranger.environment_of(
        stranger.hire_reporter(company, report), report
    )


def test_a_stranger_who_comes_after_the_admin_gets_an_account_and_no_more(site, server, stranger):
    admin = Browser(site.url, server.port)
    admin.become_admin()
    company = admin.post("companies", name="Ours")["id"]
    agent = admin.hire_reporter(company, "/dev/null")
    hire = {"name": "Mine", "adapterType": "process", "adapterConfig": {"command": "true"}}
    bundle = {"source": {"type": "inline", "files": {}}, "target": {"mode": "new_company"}}
    own_id = stranger.get("auth/get-session")["user"]["id"]
    attempts = {
        "POST companies": {"name": "Mine"},
        "POST companies/import": bundle,
        f"GET companies/{company}": None,
        f"GET companies/{company}/agents": None,
        f"GET companies/{company}/secrets": None,
        f"POST companies/{company}/agents": hire,
        f"POST companies/{company}/agent-hires": hire,
        f"POST companies/{company}/invites": {},
        f"POST companies/{company}/issues": {"title": "Mine"},
        "GET admin/users": None,
        f"POST admin/users/{own_id}/promote-instance-admin": {},
        "GET instance/settings/general": None,
        "PATCH instance/settings/general": {},
        "GET plugins": None,
        "POST plugins/install": {},
        "POST adapters/install": {},
    }
    replies = {it: stranger.send(*it.split(), body).status for it, body in attempts.items()}
    assert {it: status for it, status in replies.items() if status != 403} == {}
    assert stranger.send("POST", "bootstrap/claim", {}).status == 409
    assert stranger.send("POST", f"agents/{agent}/heartbeat/invoke", {}).status == 404
    assert stranger.get("companies") == []
    assert site.database.sql(f"SELECT id FROM heartbeat_runs WHERE agent_id = '{agent}'") == []
    # It keeps its session, and can make an API key that has the same lack of rights.
    assert stranger.post("board-api-keys", name="Mine")["token"]
    assert STRANGER["email"] in str(admin.get("admin/users"))


def test_the_probe_tells_open_sign_up_however_often_it_asks_and_makes_no_account(site, server):
    answers = [site.container.run(*PROBE) for _ in range(5)]
    assert set(map(read_probe, answers)) == {(False, True)}
    assert site.database.sql('SELECT email FROM "user"') == []
    Browser(site.url, server.port).become_admin()
    assert read_probe(site.container.run(*PROBE)) == (True, True)


def test_a_database_that_is_down_is_a_failure_though_the_cli_exits_0(site):
    site.database.stop()
    with pytest.raises(Failure, match="the database is down"):
        create_invite(site.container)
    site.database.start()
