"""Asks for a stack's passphrase. Pulumi would ask in each of its runs, and here has no terminal."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ...errors import BadInput
from ...terminal import ask_secretly, progress
from ..pulumi_yaml import PulumiYaml

VARIABLE = "PULUMI_CONFIG_PASSPHRASE"
_ATTEMPTS = 3


def is_given(environment: Mapping[str, str]) -> bool:
    """Whether Pulumi finds a passphrase in this environment. An empty one counts."""
    return VARIABLE in environment or bool(environment.get(f"{VARIABLE}_FILE"))


def salt_of(stack_file: Path) -> str | None:
    """Returns the salt in a stack file, if a passphrase is what encrypts the stack's secrets."""
    written = PulumiYaml(stack_file).data if stack_file.exists() else {}
    uses_passphrase = written.get("secretsprovider") in (None, "", "default", "passphrase")
    return str(salt) if uses_passphrase and (salt := written.get("encryptionsalt")) else None


def ask(stack: str, is_right: Callable[[dict[str, str]], bool]) -> dict[str, str]:
    """Asks for an existing passphrase, and returns the variables that hand it to Pulumi."""
    for _ in range(_ATTEMPTS):
        if is_right(variables := {VARIABLE: ask_secretly(f"Passphrase of the stack {stack}: ")}):
            return variables
        progress("That is not its passphrase.")
    raise BadInput(f"the passphrase of the stack {stack} was wrong {_ATTEMPTS} times")


def ask_for_new(stack: str) -> dict[str, str]:
    """Asks twice for a new passphrase, and returns the variables that hand it to Pulumi."""
    progress("A passphrase encrypts the keys in the stack file. Keep it in your password manager.")
    for _ in range(_ATTEMPTS):
        if not (typed := ask_secretly(f"New passphrase for the stack {stack}: ")):
            progress("With an empty one, anyone who has the stack file could read the keys.")
        elif typed == ask_secretly("The same again: "):
            return {VARIABLE: typed}
        else:
            progress("The two differ.")
    raise BadInput("no passphrase was chosen")
