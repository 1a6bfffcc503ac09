"""Stand-ins for the container images whose programs can be installed without the image."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from signal import Signals
from types import MappingProxyType
from urllib.parse import urlsplit

from ...toolchain import tools
from ...toolchain.cache import Tool, ensure
from ..ports import LOOPBACK
from .containers import LOOPBACK_ONLY, Image, LocalContainer

TOOLS = (tools.POSTGRESQL, tools.RESTIC, tools.PAPERCLIP)
_LOCAL_NAMES = (LOOPBACK, "localhost")
_POSTGRES_ENTRYPOINT = Path(__file__).with_name("postgres-entrypoint.sh")


def paperclip_packages(release: Tool = tools.PAPERCLIP) -> Path:
    """Returns the real path of the `node_modules` folder that holds a release of Paperclip."""
    # Through a symbolic link, the server exits at once and says nothing.
    return (ensure(release).parent / "node_modules").resolve()


class PaperclipImage(Image):
    """Paperclip's image. It runs the npm release that the tag names, or else the pinned one."""

    variables = MappingProxyType(
        {
            "HOME": "/paperclip",
            "NODE_ENV": "production",
            "PAPERCLIP_CONFIG": "/paperclip/instances/default/config.json",
            "PAPERCLIP_DEPLOYMENT_MODE": "authenticated",
            "PAPERCLIP_HOME": "/paperclip",
            "PORT": "3100",
        }
    )
    folder_variables = (*Image.folder_variables, "PAPERCLIP_HOME", "PAPERCLIP_CONFIG")

    def tool(self, tag: str) -> Tool:
        return tools.PAPERCLIP_RELEASES.get(tag, tools.PAPERCLIP)

    def entrypoint(self, container: LocalContainer, args: list[str]) -> list[str]:
        packages = paperclip_packages(self.tool(container.tag))
        return args or ["node", str(packages / "@paperclipai/server/dist/index.js")]

    def overrides(self, container: LocalContainer, env: Mapping[str, str]) -> dict[str, str]:
        local = {"HOST": LOOPBACK}
        # Agents call the server by these names, which would lead them to the real deployment.
        allowed = env.get("PAPERCLIP_ALLOWED_HOSTNAMES", "").split(",")
        local["PAPERCLIP_ALLOWED_HOSTNAMES"] = ",".join(it for it in allowed if it in _LOCAL_NAMES)
        if "PAPERCLIP_PUBLIC_URL" in env:
            # Paperclip accepts logins from a loopback origin only if it has the server's own port.
            local["PAPERCLIP_PUBLIC_URL"] = f"http://{LOOPBACK}:{env['PORT']}"
        return local

    def prepare(self, container: LocalContainer) -> None:
        """Puts the npm package's server and CLI at the paths that they have in the image."""
        super().prepare(container)
        tsx = container.folder / "cli/node_modules/tsx/dist/cli.mjs"
        if "command" not in container.spec and "args" not in container.spec and not tsx.exists():
            packages = paperclip_packages(self.tool(container.tag))
            guard, cli = LOOPBACK_ONLY, packages / "paperclipai/dist/index.js"
            tsx.parent.mkdir(parents=True, exist_ok=True)
            (container.folder / "server").symlink_to(packages / "@paperclipai/server")
            tsx.write_text(
                'if (process.argv[2] !== "cli/src/index.ts") throw new Error("not the CLI");\n'
                f"process.argv.splice(1, 2, {json.dumps(str(cli))});\n"
                f"await import({json.dumps(str(guard))});\n"
                "await import(process.argv[1]);\n"
            )


class PostgresImage(Image):
    """The official PostgreSQL image. It runs conda-forge's build of the tag's major version."""

    stop_signal = Signals.SIGINT
    variables = MappingProxyType({"PGDATA": "/var/lib/postgresql/data", "PGPORT": "5432"})
    folder_variables = (*Image.folder_variables, "PGDATA")

    def tool(self, tag: str) -> Tool:
        major = int(tag[:2]) if tag[:2].isdecimal() else 0
        return tools.POSTGRESQL_VERSIONS.get(major, tools.POSTGRESQL)

    def entrypoint(self, container: LocalContainer, args: list[str]) -> list[str]:
        if args and args[0] != "postgres" and not args[0].startswith("-"):
            return args
        options = args[1:] if args[:1] == ["postgres"] else args
        scripts = container.path("/docker-entrypoint-initdb.d")
        return ["bash", str(_POSTGRES_ENTRYPOINT), str(scripts), *options]

    def overrides(self, container: LocalContainer, env: Mapping[str, str]) -> dict[str, str]:
        # Clients then connect to this machine, whatever host a URL names.
        return {"PGHOSTADDR": LOOPBACK}


class BitnamiPostgresImage(PostgresImage):
    """Bitnami's image, which creates the application's role itself and needs group 0."""

    variables = MappingProxyType({"PGDATA": "/bitnami/postgresql/data", "PGPORT": "5432"})

    def overrides(self, container: LocalContainer, env: Mapping[str, str]) -> dict[str, str]:
        pod = container.pod.spec.get("securityContext", {})
        primary = (pod | container.spec.get("securityContext", {})).get("runAsGroup", 0)
        groups = [primary, pod.get("fsGroup"), *pod.get("supplementalGroups", [])]
        in_group_0 = "yes" if 0 in groups else "no"
        return super().overrides(container, env) | {"BITNAMI_IN_GROUP_0": in_group_0}


class ResticImage(Image):
    """restic's image. It runs conda-forge's build, whatever the image's tag."""

    def entrypoint(self, container: LocalContainer, args: list[str]) -> list[str]:
        return ["restic", *args]

    def overrides(self, container: LocalContainer, env: Mapping[str, str]) -> dict[str, str]:
        """Replaces a repository in a bucket that is not on loopback by a local folder."""
        place = env.get("RESTIC_REPOSITORY", "").removeprefix("s3:")
        url = urlsplit(place if "://" in place else f"//{place}")
        if url.hostname in (None, *_LOCAL_NAMES):
            return {}
        name = re.sub(r"[^\w.-]+", "_", f"{url.hostname}{url.path}")
        return {"RESTIC_REPOSITORY": str(container.pod.node.buckets / name)}


IMAGES: Mapping[str, Image] = {
    "paperclip": PaperclipImage(),
    "postgres": PostgresImage(),
    "postgresql": BitnamiPostgresImage(),
    "restic": ResticImage(),
}
