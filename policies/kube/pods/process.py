"""What a container runs, and as whom: its manifest read together with its image's facts."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from posixpath import basename

from .. import kinds
from ..fields import UNKNOWN, Field
from ..index import Index
from ..resources import Container, Workload
from .environment import Environment
from .launch import REAPERS, Command, commands
from .mounts import Mount, mounts


class Process:
    def __init__(self, workload: Workload, container: Container, index: Index) -> None:
        self.workload = workload
        self.container = container
        self.index = index
        self.name = container.name
        self.facts = index.config.images.facts(container.image)

    def environment(self) -> Environment:
        return Environment(self.workload, self.container, self.index)

    def security(self, key: str) -> Field:
        """A `securityContext` setting: the container's own, else the pod's."""
        return self.container["securityContext"][key] or self.workload.pod["securityContext"][key]

    @cached_property
    def uid(self) -> int | None:
        """The uid that it starts as, if that is known. An entrypoint may drop root later."""
        if stated := self.security("runAsUser"):
            return stated.integer(0)
        user = self.facts.user
        if user is None:
            return None
        return int(user) if user.isdecimal() else 0 if user == "root" else self.facts.uid

    @property
    def is_unprivileged(self) -> bool:
        """Whether it is known to start as a user other than root."""
        return self.security("runAsNonRoot").flag() if self.uid is None else self.uid != 0

    def is_prepared_by_root(self, mount: Mount) -> bool:
        """Whether an init container that may be root has the volume first, to change its owner."""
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

    @cached_property
    def mounts(self) -> list[Mount]:
        return mounts(self.workload, self.container)

    @cached_property
    def argv(self) -> list[str]:
        return [*self.container["command"].texts(), *self.container["args"].texts()]

    @cached_property
    def commands(self) -> list[Command]:
        """What `command` and `args` run, through shells and wrappers."""
        return list(commands(self.argv))

    def runs(self, programs: Iterable[str]) -> bool:
        """A name is looked for where a program stands, a path at the end of any word."""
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

    @cached_property
    def serves(self) -> bool:
        """Whether it runs the image's application, and not a client, a job or a chore."""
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
        """Whether the entrypoint starts the application when it is given these arguments."""
        servers = self.facts.servers
        return not (servers and arguments) or arguments[0][:1] == "-" or arguments[0] in servers


@lru_cache(maxsize=1)  # the rules come one after another for the same workload
def processes(workload: Workload, index: Index) -> list[Process]:
    """One for each container whose image is named. An unknown one is judged during the update."""
    return [
        Process(workload, container, index)
        for container in workload.containers
        if container["image"].value is not UNKNOWN
    ]
