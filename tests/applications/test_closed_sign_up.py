"""`stackctl bootstrap-admin` on a real Paperclip whose sign-up is closed."""

import io
from types import SimpleNamespace

import pytest

from stackctl.actions import accounts
from stackctl.cli import main
from stackctl.commands import bootstrap_admin
from stackctl.live.sign_up import PROBE, read_probe
from tests.support.applications import new_node, running_paperclip
from tests.support.browser import ACCOUNT, Browser, printed_login
from tests.support.stacks import render_minimal

pytestmark = pytest.mark.slow
CLOSED = "EMAIL_PASSWORD_SIGN_UP_DISABLED"
ADMINS = 'SELECT email FROM "user" u JOIN instance_user_roles r ON r.user_id = u.id'


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    rendered = render_minimal(paperclip={"signUp": "closed"})
    node = new_node(tmp_path_factory.mktemp("node"), rendered)
    with running_paperclip(node) as (database, paperclip):
        yield SimpleNamespace(
            database=database,
            paperclip=paperclip,
            url=rendered.outputs["paperclipUrl"],
            browser=lambda: Browser(f"http://localhost:{paperclip.port}", paperclip.port),
        )


@pytest.fixture
def site(running):
    running.database.sql('DELETE FROM instance_user_roles; DELETE FROM "user"')
    return running


@pytest.fixture
def command(site, monkeypatch, capsys):
    """Runs the command with no terminal. Only the way to the container is replaced."""
    monkeypatch.setattr(bootstrap_admin.LiveStack, "open", lambda args: None)
    monkeypatch.setattr(
        bootstrap_admin, "paperclip_container", lambda *_: site.paperclip.for_exec()
    )

    def run(*arguments, stdin="", status=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        returned = main(["bootstrap-admin", "--stack", "dev", *arguments])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


def signed_in(site, printed):
    login, browser = printed_login(printed.out), site.browser()
    browser.sign_in(login["email"], login["password"])
    return browser


def test_with_no_flags_the_admin_gets_in_and_a_stranger_never_does(site, command):
    stranger = site.browser()
    assert stranger.try_to_sign_up() == CLOSED
    assert stranger.send("POST", "bootstrap/claim", {}).status == 401
    printed = command()
    assert signed_in(site, printed).is_admin
    assert stranger.try_to_sign_up() == CLOSED
    assert site.database.sql('SELECT email FROM "user"') == ["admin@paperclip.invalid"]
    password = printed_login(printed.out)["password"]
    assert password not in f"{printed.err}{site.paperclip.commands}{site.paperclip.log}"

    again = command(status=1)
    assert (again.out, "already has an admin" in again.err) == ("", True)
    assert signed_in(site, printed).is_admin


def test_a_password_from_stdin_stays_text_and_is_not_printed(site, command):
    email, password = "O'Neil+x@example.test", """ $(id) `id` "'\\ ; -- pässword """
    printed = command("--email", email, "--password-stdin", stdin=f"{password}\n")
    assert printed_login(printed.out).keys() == {"url", "email"}
    browser = site.browser()
    browser.sign_in(email, password)
    assert browser.is_admin


def test_an_interrupted_run_leaves_no_admin_and_the_next_takes_over_its_account(
    site, command, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(accounts, "claim_instance", interrupt)
        earlier = signed_in(site, command(status=130))
    assert site.database.sql(ADMINS) == []
    earlier.post("board-api-keys", name="From before")

    assert signed_in(site, command()).is_admin
    # Whoever held the account before, a stranger perhaps, does not become the admin with it.
    assert not earlier.is_admin
    assert site.database.sql("SELECT revoked_at IS NOT NULL FROM board_api_keys") == ["t"]


def test_an_admins_password_is_kept_even_if_the_probe_gives_no_answer(site, command, monkeypatch):
    printed = command()
    monkeypatch.setattr(bootstrap_admin, "read_probe", lambda done: None)
    assert "already has an admin" in command("--email", "admin@paperclip.invalid", status=1).err
    assert signed_in(site, printed).is_admin


def test_a_teammate_gets_an_account_and_joins_by_the_admins_invite(site, command):
    admin = signed_in(site, command())
    company = admin.post("companies", name="Ours")["id"]
    flags = ("--teammate", "--email", "sam@example.test")
    teammate = signed_in(site, command(*flags))
    assert (teammate.is_admin, teammate.get("companies")) == (False, [])

    invite = admin.post(f"companies/{company}/invites", allowedJoinTypes="human")
    teammate.post(f"invites/{invite['token']}/accept", requestType="human")
    assert [each["name"] for each in teammate.get("companies")] == ["Ours"]
    assert "already has an account" in command(*flags, status=1).err


def test_a_lost_password_is_replaced_and_the_old_one_stops_working(site, command):
    email = ("--email", ACCOUNT["email"])
    assert "has no account" in command("--reset-password", *email, status=2).err
    command(*email, "--password-stdin", stdin=ACCOUNT["password"])
    earlier = site.browser()
    earlier.sign_in()
    assert signed_in(site, command("--reset-password", *email)).is_admin
    assert not earlier.is_admin
    assert site.browser().send("POST", "auth/sign-in/email", ACCOUNT).status == 401


def test_the_probe_tells_closed_sign_up_however_often_it_asks(site):
    container = site.paperclip.for_exec()
    assert {read_probe(container.run(*PROBE)) for _ in range(5)} == {(False, False)}


def test_a_database_that_is_down_is_named_without_a_password(site, command):
    site.database.stop()
    try:
        printed = command("--email", "a@example.test", "--password-stdin", stdin="p" * 9, status=1)
    finally:
        site.database.start()
    assert (printed.out, "ECONNREFUSED" in printed.err) == ("", True)
    assert "p" * 9 not in printed.err
