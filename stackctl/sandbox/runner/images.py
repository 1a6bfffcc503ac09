"""What stands in for each image whose program can be had without it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from signal import Signals
from types import MappingProxyType
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ...toolchain import tools
from ...toolchain.cache import ensure
from ..control_plane import LOOPBACK

if TYPE_CHECKING:
    from .containers import Container

TOOLS = (tools.POSTGRESQL, tools.RESTIC, tools.PAPERCLIP)
LOOPBACK_ONLY = Path(__file__).with_name("loopback-only.cjs")
_LOCAL_NAMES = (LOOPBACK, "localhost")
_POSTGRES_ENTRYPOINT = Path(__file__).with_name("postgres-entrypoint.sh")


def image_name(reference: str) -> str:
    """The last part of an image's repository, which a mirror leaves as it is."""
    return re.split("[:@]", reference.partition("@")[0].rpartition("/")[2])[0]


def paperclip_packages() -> Path:
    # Through a symbolic link, the server exits at once and says nothing.
    return (ensure(tools.PAPERCLIP).parent / "node_modules").resolve()


class Image:
    """An image with no entrypoint, whose programs are on the node's PATH."""

    stop_signal = Signals.SIGTERM
    variables: Mapping[str, str] = MappingProxyType({})
    """The variables built into the image, which a pod may override."""
    folder_variables: tuple[str, ...] = ("HOME", "TMPDIR")
    """These name folders that are written to, so they are made local even if on no volume."""

    def entrypoint(self, container: "Container", args: list[str]) -> list[str]:
        """The command line of a container that gives no `command`."""
        return args

    def overrides(self, container: "Container", env: Mapping[str, str]) -> dict[str, str]:
        """The variables that must differ on this machine, whatever the pod says."""
        return {}

    def confine(self, command: list[str]) -> list[str]:
        """The command, changed so that a Node.js program stays on loopback."""
        if command and Path(command[0]).name == "node":
            return [command[0], "--require", str(LOOPBACK_ONLY), *command[1:]]
        return command

    def prepare(self, container: "Container") -> None:
        """Put in place the image's files that a command expects."""
        for name, value in container.env.items():
            if name in ("HOME", "TMPDIR"):
                Path(value).mkdir(parents=True, exist_ok=True)


class Paperclip(Image):
    """The npm package of the pinned release, whatever the image's tag."""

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

    def __init__(self, keeps_host_names: bool = False) -> None:
        """Keeping the stack's host names is for a caller that puts a proxy of its own in front."""
        self._keeps_host_names = keeps_host_names

    def entrypoint(self, container: "Container", args: list[str]) -> list[str]:
        return args or ["node", str(paperclip_packages() / "@paperclipai/server/dist/index.js")]

    def overrides(self, container: "Container", env: Mapping[str, str]) -> dict[str, str]:
        local = {"HOST": LOOPBACK}
        if self._keeps_host_names:
            return local
        # Agents are told these names as ways back to the server, and they belong to a real one.
        allowed = env.get("PAPERCLIP_ALLOWED_HOSTNAMES", "").split(",")
        local["PAPERCLIP_ALLOWED_HOSTNAMES"] = ",".join(it for it in allowed if it in _LOCAL_NAMES)
        if "PAPERCLIP_PUBLIC_URL" in env:
            # Paperclip accepts logins from a loopback origin only if it has the server's own port.
            local["PAPERCLIP_PUBLIC_URL"] = f"http://{LOOPBACK}:{env['PORT']}"
        return local

    def prepare(self, container: "Container") -> None:
        """The image has the CLI as source for tsx to run. The package has the same CLI, built."""
        super().prepare(container)
        tsx = container.folder / "cli/node_modules/tsx/dist/cli.mjs"
        if "command" not in container.spec and "args" not in container.spec and not tsx.exists():
            guard, cli = LOOPBACK_ONLY, paperclip_packages() / "paperclipai/dist/index.js"
            tsx.parent.mkdir(parents=True, exist_ok=True)
            tsx.write_text(
                'if (process.argv[2] !== "cli/src/index.ts") throw new Error("not the CLI");\n'
                f"process.argv.splice(1, 2, {json.dumps(str(cli))});\n"
                f"await import({json.dumps(str(guard))});\n"
                "await import(process.argv[1]);\n"
            )


class Postgres(Image):
    """The official image, on conda-forge's PostgreSQL whatever the image's tag."""

    stop_signal = Signals.SIGINT
    variables = MappingProxyType({"PGDATA": "/var/lib/postgresql/data", "PGPORT": "5432"})
    folder_variables = (*Image.folder_variables, "PGDATA")

    def entrypoint(self, container: "Container", args: list[str]) -> list[str]:
        if args and args[0] != "postgres" and not args[0].startswith("-"):
            return args
        options = args[1:] if args[:1] == ["postgres"] else args
        scripts = container.path("/docker-entrypoint-initdb.d")
        return ["bash", str(_POSTGRES_ENTRYPOINT), str(scripts), *options]

    def overrides(self, container: "Container", env: Mapping[str, str]) -> dict[str, str]:
        # Clients then connect to this machine, whatever host a URL names.
        return {"PGHOSTADDR": LOOPBACK}


class BitnamiPostgres(Postgres):
    """Bitnami's image, which creates the application's role itself and needs group 0."""

    variables = MappingProxyType({"PGDATA": "/bitnami/postgresql/data", "PGPORT": "5432"})

    def overrides(self, container: "Container", env: Mapping[str, str]) -> dict[str, str]:
        pod = container.pod.spec.get("securityContext", {})
        primary = (pod | container.spec.get("securityContext", {})).get("runAsGroup", 0)
        groups = [primary, pod.get("fsGroup"), *pod.get("supplementalGroups", [])]
        in_group_0 = "yes" if 0 in groups else "no"
        return super().overrides(container, env) | {"BITNAMI_IN_GROUP_0": in_group_0}


class Restic(Image):
    def entrypoint(self, container: "Container", args: list[str]) -> list[str]:
        return ["restic", *args]

    def overrides(self, container: "Container", env: Mapping[str, str]) -> dict[str, str]:
        """A folder stands in for any bucket that is not on loopback."""
        place = env.get("RESTIC_REPOSITORY", "").removeprefix("s3:")
        url = urlsplit(place if "://" in place else f"//{place}")
        if url.hostname in (None, *_LOCAL_NAMES):
            return {}
        name = re.sub(r"[^\w.-]+", "_", f"{url.hostname}{url.path}")
        return {"RESTIC_REPOSITORY": str(container.pod.node.buckets / name)}


IMAGES: Mapping[str, Image] = {
    "paperclip": Paperclip(),
    "postgres": Postgres(),
    "postgresql": BitnamiPostgres(),
    "restic": Restic(),
}
