"""A person using Paperclip: what its web UI sends, directly or through a real Traefik."""

import json
import ssl
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import yaml

from stackctl.toolchain.cache import ensure
from tests.support.applications import free_port, request
from tests.support.sandbox import wait_for
from tests.support.tools import TRAEFIK

ACCOUNT = {"name": "Admin", "email": "admin@example.test", "password": "only-for-this-test"}


class Browser:
    """Opens `url`, whose host is only ever sent as a header: it connects to a loopback port."""

    def __init__(self, url, port, tls=None):
        self.url, self.port, self.tls = url, port, tls
        self.cookies = []

    def send(self, method, path, body=None, content_type="application/json"):
        headers = {
            "Host": urlsplit(self.url).netloc,
            "Origin": self.url,
            "Content-Type": content_type,
            "Cookie": "; ".join(cookie.partition(";")[0] for cookie in self.cookies),
        }
        body = json.dumps(body) if isinstance(body, dict) else body
        reply = request(self.port, method, f"/api/{path}", headers, body, tls=self.tls)
        self.cookies += reply.headers.get_all("Set-Cookie", [])
        return reply

    def post(self, path, **fields):
        reply = self.send("POST", path, fields)
        assert reply.status < 300, (path, reply.status, reply.body)
        return reply.json

    def become_admin(self):
        self.post("auth/sign-up/email", **ACCOUNT)
        self.post("bootstrap/claim")

    def sign_in(self):
        self.post("auth/sign-in/email", email=ACCOUNT["email"], password=ACCOUNT["password"])

    def upload(self, company, content):
        head = (
            '--part\r\nContent-Disposition: form-data; name="file"; filename="upload.png"\r\n'
            "Content-Type: image/png\r\n\r\n"
        )
        body = head.encode() + content + b"\r\n--part--\r\n"
        path = f"companies/{company}/assets/images"
        reply = self.send("POST", path, body, "multipart/form-data; boundary=part")
        assert reply.status < 300, reply.body
        return reply.json["assetId"]

    def hire_reporter(self, company, report, env=None):
        """An agent that writes down the environment it was given."""
        script = 'env -0 > "$0.part" && mv "$0.part" "$0"'
        config = {"command": "sh", "args": ["-c", script, str(report)], "env": env or {}}
        fields = {"name": "Reporter", "adapterType": "process", "adapterConfig": config}
        return self.post(f"companies/{company}/agents", **fields)["id"]

    def environment_of(self, agent, report):
        report.unlink(missing_ok=True)
        self.post(f"agents/{agent}/heartbeat/invoke")
        wait_for(lambda: report.exists(), 120)
        return dict(each.split("=", 1) for each in report.read_text().split("\0") if each)


@contextmanager
def through_traefik(folder, ingress_route, url, backend_port):
    """A browser whose requests go through Traefik, by the rendered rule. No middleware runs."""
    (route,) = ingress_route["spec"]["routes"]
    backend = {"loadBalancer": {"servers": [{"url": f"http://127.0.0.1:{backend_port}"}]}}
    routers = {"app": {"rule": route["match"], "service": "app", "tls": {}}}
    routes = folder / "routes.yaml"
    routes.write_text(yaml.safe_dump({"http": {"routers": routers, "services": {"app": backend}}}))
    port = free_port()
    command = [
        ensure(TRAEFIK) / "traefik",
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
        f"--entryPoints.websecure.address=127.0.0.1:{port}",
        f"--providers.file.filename={routes}",
    ]
    # Traefik makes up a certificate for itself.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    browser = Browser(url, port, tls)

    def routed():
        with suppress(OSError):
            return browser.send("GET", "health").status == 200

    with subprocess.Popen(command, env={}) as traefik:
        try:
            wait_for(routed)
            yield browser
        finally:
            traefik.kill()
