"""restic and Paperclip reach S3 with no static key, by a role as EKS Pod Identity hands it out."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.support.applications import new_node, running_paperclip
from tests.support.backups import Instance, new_bucket
from tests.support.browser import Browser
from tests.support.s3 import moto_server
from tests.support.stacks import render_minimal

pytestmark = pytest.mark.slow
TOKEN = "the-pods-own-token"
CREDENTIALS = {
    "AccessKeyId": "role-id",
    "SecretAccessKey": "role-key",
    "Token": "role-session",
    "Expiration": "2099-01-01T00:00:00Z",
}


@pytest.fixture(scope="module")
def store():
    with moto_server() as store:
        yield store


@pytest.fixture
def role(tmp_path):
    """The variables that the cloud adds to a pod, and the tokens that its agent was shown."""
    shown = []

    class Agent(BaseHTTPRequestHandler):
        def do_GET(self):
            shown.append(self.headers["Authorization"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(CREDENTIALS).encode())

    (tmp_path / "token").write_text(TOKEN)
    with ThreadingHTTPServer(("127.0.0.1", 0), Agent) as agent:
        threading.Thread(target=agent.serve_forever, daemon=True).start()
        env = {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{agent.server_port}/",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(tmp_path / "token"),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        yield SimpleNamespace(env=env, shown=shown)
        agent.shutdown()


def test_a_backup_is_saved_and_restored_with_a_role(tmp_path, store, role):
    instance = Instance(tmp_path, store, new_bucket(store), backup={"serviceAccount": {}})
    assert "AWS_ACCESS_KEY_ID" not in str(instance.rendered.objects)
    with instance.database() as database:
        database.sql("CREATE TABLE notes (body text)")
        (instance.volume / "note").write_text("saved")
        point = instance.save(**role.env)
        (instance.volume / "note").write_text("changed")
        instance.succeed("restore", POINT=point, **role.env)
    assert (instance.volume / "note").read_text() == "saved"
    assert set(role.shown) == {TOKEN}


def test_an_upload_is_stored_with_the_servers_role(tmp_path, store, role):
    bucket = new_bucket(store)
    uploads = {"bucket": bucket, "endpoint": store.endpoint}
    settings = {"serviceAccount": {}, "uploads": uploads, "route": {"host": "a.example.test"}}
    rendered = render_minimal(paperclip=settings | {"env": role.env})
    node = new_node(tmp_path, rendered)
    with running_paperclip(node) as (_, paperclip):
        browser = Browser(rendered.outputs["paperclipUrl"], paperclip.port)
        browser.become_admin()
        browser.upload(browser.post("companies", name="Uploads")["id"], b"content")
        assert "NOT LOOPBACK" not in paperclip.log
    assert store.client().list_objects_v2(Bucket=bucket)["KeyCount"] == 1
    assert set(role.shown) == {TOKEN}
