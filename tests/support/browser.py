"""A person using Paperclip: what its web UI sends, directly or through a real Traefik."""

import json
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from stackctl.sandbox.runner.containers import LOOPBACK_ONLY
from tests.support.applications import free_port, request
from tests.support.sandbox import wait_for
from tests.support.traefik import accepting_any_certificate, running_traefik

ACCOUNT = {"name": "Admin", "email": "admin@example.test", "password": "only-for-this-test"}
STRANGER = {"name": "Stranger", "email": "stranger@example.test", "password": "nobody-invited-me"}
CLAUDE_STAND_IN = Path(__file__).with_name("claude-stand-in.mjs")


def printed_login(stdout):
    """Returns the `url`, `email` and `password` that `stackctl bootstrap-admin` printed."""
    lines = (line.partition(": ") for line in stdout.splitlines())
    return {name.lower(): value for name, _, value in lines}


class Browser:
    """Opens `url`, whose host is only ever sent as a header: it connects to a loopback port."""

    def __init__(self, url, port, tls=None):
        self.url, self.port, self.tls = url, port, tls
        self.cookies = []

    @classmethod
    def at(cls, url):
        """A browser for a loopback URL, such as the one that `stackctl sandbox url` prints."""
        return cls(url, urlsplit(url).port)

    @classmethod
    def signed_in(cls, stdout):
        """A browser that has signed in with what `stackctl bootstrap-admin` printed."""
        login = printed_login(stdout)
        browser = cls.at(login["url"])
        browser.sign_in(login["email"], login["password"])
        return browser

    def send(self, method, path, body=None, content_type="application/json"):
        headers = {
            "Host": urlsplit(self.url).netloc,
            "Origin": self.url,
            "Content-Type": content_type,
            "Cookie": "; ".join(cookie.partition(";")[0] for cookie in self.cookies),
        }
        body = json.dumps(body) if isinstance(body, dict) else body
        reply = request(self.port, method, f"/api/{path}", headers, body, tls=self.tls)
        if reply.status == 429 and (seconds := reply.headers["X-Retry-After"]):
            # Paperclip allows three sign-ins or sign-ups in quick succession.
            time.sleep(int(seconds) + 1)
            return self.send(method, path, body, content_type)
        self.cookies += reply.headers.get_all("Set-Cookie", [])
        return reply

    def post(self, path, **fields):
        reply = self.send("POST", path, fields)
        assert reply.status < 300, (path, reply.status, reply.body)
        return reply.json

    def get(self, path):
        reply = self.send("GET", path)
        assert reply.status == 200, (path, reply.status, reply.body)
        return reply.json

    def try_to_sign_up(self, account=STRANGER):
        """Returns None if it made an account, and otherwise the code of Paperclip's refusal."""
        reply = self.send("POST", "auth/sign-up/email", account)
        return None if reply.status == 200 else reply.json["code"]

    @property
    def is_admin(self):
        return self.send("GET", "admin/users").status == 200

    def become_admin(self):
        self.post("auth/sign-up/email", **ACCOUNT)
        self.post("bootstrap/claim")

    def sign_in(self, email=ACCOUNT["email"], password=ACCOUNT["password"]):
        self.post("auth/sign-in/email", email=email, password=password)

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

    def run_claude_agent(self, folder, company=None, env=None, **config):
        """Hires a Claude agent in its default mode, runs it, and returns the variables that it saw.

        A stand-in takes the place of Claude Code. `env` is the agent's own environment setting.
        """
        company = company or self.post("companies", name="Claude")["id"]
        report = folder / "claude-environment.json"
        report.unlink(missing_ok=True)
        stand_in = {
            "CLAUDE_CODE_EXECUTABLE": str(CLAUDE_STAND_IN),
            # Should the real program ever start instead, it finds only a closed loopback port.
            "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}",
            "NODE_OPTIONS": f"--require {json.dumps(str(LOOPBACK_ONLY))}",
            "STAND_IN_REPORT": str(report),
        }
        config["env"] = stand_in | (env or {})
        fields = {"name": "Claude", "adapterType": "claude_local", "adapterConfig": config}
        agent = self.post(f"companies/{company}/agents", **fields)["id"]
        run = f"heartbeat-runs/{self.post(f'agents/{agent}/heartbeat/invoke')['id']}"
        wait_for(lambda: self.get(run)["finishedAt"], 120)
        ended = self.get(run)
        assert ended["status"] == "succeeded", ended["error"]
        return json.loads(report.read_text())


@contextmanager
def through_traefik(folder, ingress_route, url, backend_port):
    """A browser whose requests go through Traefik, by the rendered rule. No middleware runs."""
    (route,) = ingress_route["spec"]["routes"]
    backend = {"loadBalancer": {"servers": [{"url": f"http://127.0.0.1:{backend_port}"}]}}
    routers = {"app": {"rule": route["match"], "service": "app", "tls": {}}}
    http = {"routers": routers, "services": {"app": backend}}
    browser = Browser(url, free_port(), accepting_any_certificate())

    def is_routed():
        return browser.send("GET", "health").status == 200

    with running_traefik(folder, "websecure", browser.port, http, is_routed):
        yield browser
