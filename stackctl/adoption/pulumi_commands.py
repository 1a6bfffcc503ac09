"""What an adoption asks of Pulumi."""

import json
import os
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_stack.policies.kube.objects import ObjectName

from ..errors import BadInput, Failure
from ..project.engine.arguments import without_reserved
from ..project.engine.events import FIELD_MANAGER
from ..project.engine.process import Pulumi
from ..project.pack import pack_variables, runnable_pack
from .survey import Recorded, subject_of

# The first release whose import file takes an object's inputs and outputs.
_IMPORTS_AS_GIVEN = (3, 254)


@dataclass(frozen=True)
class State:
    exported: dict[str, Any]

    @property
    def objects(self) -> dict[ObjectName, Recorded]:
        return {
            subject_of(it["inputs"]): Recorded(
                it["urn"], it["inputs"], it["outputs"][FIELD_MANAGER]
            )
            for it in self._section("resources")
            if FIELD_MANAGER in it.get("outputs", {}) and "metadata" in it.get("inputs", {})
        }

    @property
    def was_interrupted(self) -> bool:
        return bool(self._section("pending_operations"))

    @property
    def has_failures(self) -> bool:
        return any(it.get("initErrors") for it in self._section("resources"))

    def _section(self, name: str) -> list[dict[str, Any]]:
        return (self.exported.get("deployment") or {}).get(name) or []


class Engine(Pulumi):
    def state(self) -> State:
        return State(self.export() or {})

    def require_import(self) -> None:
        if (version := self.version()) and version < _IMPORTS_AS_GIVEN:
            found, needed = (".".join(map(str, it)) for it in (version, _IMPORTS_AS_GIVEN))
            raise BadInput(
                f"importing objects needs Pulumi {needed} or newer, and the one on the PATH is"
                f" {found}. Nothing was changed"
            )

    def forget_pending(self, state: State) -> None:
        """Pulumi drops unfinished operations from a state that it is given back."""
        self._change("stack", "import", input=json.dumps(state.exported))

    def import_objects(self, content: dict[str, Any]) -> None:
        """They arrive protected, so nothing is deleted if the settings change before the `up`."""
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(content, file)
            file.flush()
            options = ("--protect", "--generate-code=false", "--skip-preview", "--yes")
            self._change("import", "--file", file.name, *options, *self.config_file)

    def up(self, pack: Path | None, policy_config: Path | None) -> None:
        env = without_reserved(os.environ) | pack_variables(policy_config)
        with nullcontext(pack.absolute()) if pack else runnable_pack() as folder:
            self._change("up", "--yes", "--policy-pack", str(folder), *self.config_file, env=env)

    def _change(self, *arguments: str, **options: Any) -> None:
        if self.stream(*arguments, **options):
            raise Failure(f"`pulumi {arguments[0]}` failed. Clear the cause, and run this again")
