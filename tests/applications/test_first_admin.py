"""The command that `stackctl bootstrap-admin` sends, run by Paperclip's real CLI."""

from types import SimpleNamespace

import pytest

from stackctl.actions.container import ReadyContainer
from stackctl.actions.invite import create_invite
from stackctl.errors import Failure
from stackctl.live.cluster import Executed
from tests.support.applications import Paperclip, Postgres, new_node
from tests.support.browser import ACCOUNT, Browser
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

        def execute(pod, container, command, timeout):
            done = paperclip.pod.container(container).run(command, {"TMPDIR": str(temporary)})
            assert "NOT LOOPBACK" not in done.stdout + done.stderr
            return Executed(done.returncode, done.stdout, done.stderr)

        cluster = SimpleNamespace(execute=execute, list=lambda *_: [])
        yield SimpleNamespace(
            container=ReadyContainer(cluster, rendered["Deployment/paperclip"], "paperclip"),
            database=database,
            paperclip=paperclip,
            temporary=temporary,
            url=rendered.outputs["paperclipUrl"],
        )


@pytest.fixture
def server(site):
    with site.paperclip:
        site.paperclip.start()
        yield site.paperclip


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


def test_a_database_that_is_down_is_a_failure_though_the_cli_exits_0(site):
    site.database.stop()
    with pytest.raises(Failure, match="the database is down"):
        create_invite(site.container)
    site.database.start()
