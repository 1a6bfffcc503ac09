"""Ruflo's real server on the sandbox's runner, from the pod that the program renders."""

import json
from http.cookies import SimpleCookie
from types import MappingProxyType

from stackctl.sandbox.runner.containers import LOOPBACK_ONLY, Image
from stackctl.toolchain.cache import ensure
from tests.support.applications import Node, Server, request
from tests.support.ruflo_build import RUFLO
from tests.support.stacks import render_minimal

ENTRYPOINT = "/app/entrypoint.sh"
HOST = "ruflo.example.test"


class RufloImage(Image):
    """Real tini, and upstream's own start script with `/app` moved to where the build is."""

    variables = MappingProxyType({"HOME": "/home/user", "PORT": "3000", "RVF_DB_PATH": "/app/db"})

    def entrypoint(self, container, args):
        words = args or ["bash", "-c", ENTRYPOINT]
        local = [str(container.path(it)) if it == ENTRYPOINT else it for it in words]
        return ["tini", "--", *local]

    def overrides(self, container, env):
        return {"HOST": "127.0.0.1", "NODE_OPTIONS": f'--require "{LOOPBACK_ONLY}"'}

    def prepare(self, container):
        super().prepare(container)
        app = ensure(RUFLO).parent.resolve() / "app"
        script = (app / "entrypoint.sh").read_text().replace("/app/", '"$PWD"/')
        container.path(ENTRYPOINT).parent.mkdir(parents=True, exist_ok=True)
        container.path(ENTRYPOINT).write_text(f"cd '{app}'\n{script}")
        container.path(ENTRYPOINT).chmod(0o755)


class Ruflo(Server):
    """Behind a route with plain HTTP, unless `site` holds other sections of the stack file.

    Another one in the same folder finds the same volumes.
    """

    def __init__(self, folder, gateway, site=None, **settings):
        self.rendered = rendered = render_minimal(
            litellmUrl="http://litellm.litellm.svc:4000",
            **(site or {"routing": {"https": False}}),
            ruflo={"llm": {"key": {"existing": "llm"}}, "route": {"host": HOST}, **settings},
        )
        node = Node(folder, rendered, {"llm": {"OPENAI_API_KEY": gateway.key}}, [ensure(RUFLO)])
        node.images["ruflo-server"] = RufloImage()
        node.addresses["http://litellm.litellm.svc:4000"] = gateway.url
        super().__init__(node.pod(rendered["Deployment/ruflo"]["spec"]["template"]), "ruflo")
        self.state_file = self.container.path("/app/db/ruvocal.rvf.json")
        self.cookie = ""

    def call(self, path, content=None):
        """A request from a browser on plain HTTP, which keeps only the cookies allowed there."""
        headers = {"Host": HOST, "Cookie": self.cookie, "Content-Type": "application/json"}
        method, body = ("POST", json.dumps(content)) if content else ("GET", None)
        reply = request(self.port, method, path, headers, body)
        for cookie in SimpleCookie(reply.headers.get("Set-Cookie", "")).values():
            if not cookie["secure"] and cookie["samesite"].lower() != "none":
                self.cookie = f"{cookie.key}={cookie.value}"
        return reply

    def start_conversation(self):
        """Returns its id."""
        reply = self.call("/conversation", {"model": "local-model"})
        assert reply.status == 200, reply.body
        return reply.json["conversationId"]
