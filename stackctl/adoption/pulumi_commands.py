"""Runs the Pulumi commands that an adoption needs."""

import json
import os
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..errors import BadInput, Failure
from ..project.engine.arguments import without_reserved
from ..project.engine.process import Pulumi
from ..project.pack import pack_variables, runnable_pack
from ..project.state import State

# The first release whose import file takes an object's inputs and outputs.
_IMPORTS_AS_GIVEN = (3, 254)


class Engine(Pulumi):
    """The Pulumi CLI, with the commands of an adoption."""

    def state(self) -> State:
        return self.export() or State({})

    def require_import(self) -> None:
        """Raises unless this Pulumi can import objects as the import file gives them."""
        if (version := self.version()) and version < _IMPORTS_AS_GIVEN:
            found, needed = (".".join(map(str, it)) for it in (version, _IMPORTS_AS_GIVEN))
            raise BadInput(
                f"importing objects needs Pulumi {needed} or newer, and the one on the PATH is"
                f" {found}. Nothing was changed"
            )

    def forget_pending(self, state: State) -> None:
        """Clears unfinished operations, which Pulumi drops from any state that it imports."""
        self._change("stack", "import", input=json.dumps(state.exported))

    def import_objects(self, content: dict[str, Any]) -> None:
        """Imports the objects as protected, so that no changed setting can delete them."""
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
