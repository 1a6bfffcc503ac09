"""The real Traefik with a rendered IngressRoute, in front of a stand-in for a sign-on service."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.applications import free_port, request
from tests.support.traefik import accepting_any_certificate, running_traefik

USER_HEADER = "X-Signed-On-Email"
LOGIN = "X-Test-Login"
"""A request with this header counts as signed on, as the user that it names."""
SIGN_ON_PAGE = 407
"""The status for everyone else. Neither application ever answers with it."""
ROUTING = {"traefik": {"middlewares": ["office-only", "sign-on", "stamp"], "signOn": "sign-on"}}


class _Handler(BaseHTTPRequestHandler):
    def answer(self, status, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class _SignOn(_Handler):
    def do_GET(self):
        user = self.headers[LOGIN]
        self.answer(200 if user else SIGN_ON_PAGE, **{USER_HEADER: user or ""})


class Echo(_Handler):
    """Stands in for an application. It answers with the path and the user that it was given."""

    def do_GET(self):
        self.answer(200, Path=self.path, User=self.headers[USER_HEADER] or "")

    def do_POST(self):
        self.do_GET()


@contextmanager
def serving(handler):
    """Gives the loopback port of a server with this handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _configuration(rendered, name, backend_port, middlewares):
    """Returns the rendered IngressRoute and Middlewares in the form of Traefik's file provider."""
    spec = rendered[f"IngressRoute/{name}"]["spec"]
    routers = {
        f"rule-{index}": {
            "rule": rule["match"],
            "entryPoints": spec["entryPoints"],
            "middlewares": [each["name"] for each in rule.get("middlewares", [])],
            "service": "app",
            **({"tls": {}} if "tls" in spec else {}),
        }
        for index, rule in enumerate(spec["routes"])
    }
    own = {it: rendered[f"Middleware/{it}"]["spec"] for it in rendered.names("Middleware")}
    app = {"loadBalancer": {"servers": [{"url": f"http://127.0.0.1:{backend_port}"}]}}
    return {"routers": routers, "middlewares": middlewares | own, "services": {"app": app}}


@contextmanager
def behind_sign_on(folder, rendered, name, backend_port, office="127.0.0.1", copies_user=True):
    """Gives a function that sends a request for the route's host through Traefik.

    `office-only` admits the address `office`, and `stamp` adds the header `Stamped` to answers.
    """
    spec, port = rendered[f"IngressRoute/{name}"]["spec"], free_port()
    host = spec["routes"][0]["match"].split("`")[1]
    tls = accepting_any_certificate()

    def send(method, path, headers=None, body=None):
        headers = {"Host": host, **(headers or {})}
        return request(port, method, path, headers, body, tls=tls if "tls" in spec else None)

    def is_routed():
        return send("GET", "/api/health").status != 404

    with serving(_SignOn) as sign_on_port:
        forward = {"address": f"http://127.0.0.1:{sign_on_port}"}
        middlewares = {
            "office-only": {"ipAllowList": {"sourceRange": [office]}},
            "sign-on": {
                "forwardAuth": forward | {"authResponseHeaders": [USER_HEADER] * copies_user}
            },
            "stamp": {"headers": {"customResponseHeaders": {"Stamped": "yes"}}},
        }
        http = _configuration(rendered, name, backend_port, middlewares)
        with running_traefik(folder, spec["entryPoints"][0], port, http, is_routed):
            yield send
