"""Works out what a container runs, and as which user, from its manifest and its image's facts."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from posixpath import basename

from .. import kinds
from ..fields import UNKNOWN, Field
from ..index import Index
from ..lazy import lazy_property
from ..resources import Container, Workload
from .environment import Environment
from .launch import REAPERS, Command, commands
from .mounts import Mount, mounts


class Process:
    """One container of a workload, with what is known about its image."""

    def __init__(self, workload: Workload, container: Container, index: Index) -> None:
        self.workload = workload
        self.container = container
        self.index = index
        self.name = container.name
        self.facts = index.config.images.facts(container.image)

    def environment(self) -> Environment:
        return Environment(self.workload, self.container, self.index)

    def security(self, key: str) -> Field:
        """Returns a `securityContext` setting of the container, or else of the pod."""
        return self.container["securityContext"][key] or self.workload.pod["securityContext"][key]

    @lazy_property
    def uid(self) -> int | None:
        """The uid that the container starts as, if known. Its entrypoint may drop root later."""
        if stated := self.security("runAsUser"):
            return stated.integer(0)
        user = self.facts.user
        if user is None:
            return None
        return int(user) if user.isdecimal() else 0 if user == "root" else self.facts.uid

    @property
    def is_unprivileged(self) -> bool:
        """Whether the container is known to start as a user other than root."""
        return self.security("runAsNonRoot").flag() if self.uid is None else self.uid != 0

    def is_prepared_by_root(self, mount: Mount) -> bool:
        """Returns whether an init container that may be root mounts the volume, to chown it."""
        return any(
            "initContainers" in earlier.path
            and earlier is not self.container
            and any(each["name"].text() == mount.volume for each in earlier["volumeMounts"])
            and not Process(self.workload, earlier, self.index).is_unprivileged
            for earlier in self.workload.containers
        )

    @property
    def may_gain_variables(self) -> bool:
        """Whether an object that arrives later could set a variable that is unset so far."""
        return bool(self.container["envFrom"]) or any(
            it["valueFrom"] for it in self.container["env"]
        )

    @property
    def mounts(self) -> list[Mount]:
        return mounts(self.workload, self.container)

    @lazy_property
    def argv(self) -> list[str]:
        return [*self.container["command"].texts(), *self.container["args"].texts()]

    @lazy_property
    def commands(self) -> list[Command]:
        """The commands that `command` and `args` run, including through shells and wrappers."""
        return list(commands(self.argv))

    def runs(self, programs: Iterable[str]) -> bool:
        """Returns whether it runs one of these programs.

        A bare name must be the program of a command. A path may be the end of any argument.
        """
        return any(
            any(word.endswith(program) for word in command)
            if "/" in program
            else basename(command[0]) == program
            for program in programs
            for command in self.commands
        )

    @property
    def is_long_running(self) -> bool:
        return not (
            self.workload.qualified_kind in kinds.BATCH or self.container.runs_to_completion
        )

    @lazy_property
    def serves(self) -> bool:
        """Whether the container runs the image's server, and not a client or a one-off task."""
        if not self.is_long_running:
            return False
        facts = self.facts
        if not (facts.servers or facts.entrypoint) or self.runs(facts.servers or ()):
            return True
        if not self.container["command"].texts():
            return self._starts_server(self.argv)
        script = {basename(word) for word in facts.entrypoint or ()} - REAPERS
        return any(
            basename(program) in script and self._starts_server(arguments)
            for program, *arguments in self.commands
        )

    def _starts_server(self, arguments: Sequence[str]) -> bool:
        """Returns whether the entrypoint starts the server when it is given these arguments."""
        servers = self.facts.servers
        return not (servers and arguments) or arguments[0][:1] == "-" or arguments[0] in servers


@lru_cache(maxsize=1)  # The rules run one after another on the same workload.
def processes(workload: Workload, index: Index) -> list[Process]:
    """Returns a `Process` for each container, except those whose image is not known yet."""
    return [
        Process(workload, container, index)
        for container in workload.containers
        if container["image"].value is not UNKNOWN
    ]
