"""Names the new stack, compares the arguments with an existing one, and gets its passphrase."""

import os
import re
import sys
from pathlib import Path

from ..errors import BadInput
from ..project.engine import passphrase
from ..project.engine.process import Pulumi
from ..project.pulumi_yaml import PulumiYaml
from ..project.stack_files import StackFile, stacks_in
from ..terminal import printable

# Pulumi also takes organization/stack and organization/project/stack.
_NAME = re.compile(r"(?:\w[-.\w]*/){0,2}\w[-.\w]{0,99}", re.ASCII)
_NAMESPACE = "paperclip-system"


def stack_name(folder: Path, given: str | None) -> str:
    """Returns `--stack`, or else the project's only stack, or else the folder's name."""
    if given is not None:
        if not _NAME.fullmatch(given):
            raise BadInput("--stack: expected up to 100 letters, digits, -, _ and .")
        return given
    existing = [it.name for it in stacks_in(folder)]
    if len(existing) > 1:
        raise BadInput(f"{folder} has the stacks {', '.join(existing)}: name one with --stack")
    own = re.sub(r"[^-.\w]+", "-", folder.resolve().name, flags=re.ASCII).strip("-.")[:100]
    return existing[0] if existing else own or "main"


def refuse_other_settings(stack_file: StackFile, context: str, host: str | None) -> None:
    """Raises `BadInput` if the arguments contradict a stack file that exists, and so is kept."""
    written = stack_file.context
    if written != context:
        raise BadInput(
            f"{stack_file.shown} exists, and is for the context {printable(written)}."
            " To add a stack for this one, give it a new name with --stack"
        )
    match stack_file.settings:
        case {"paperclip": {"route": {"host": routed}}} if routed == host:
            pass
        case _ if host:
            raise BadInput(
                f"{stack_file.shown} exists, and does not have this host. Set paperclip.route.host"
                " in it, or add a stack by giving a new name with --stack"
            )


def refuse_a_second_on_the_cluster(folder: Path, context: str) -> None:
    """Raises `BadInput` if a new stack would clash with one of the folder's, which stops both."""
    for other in stacks_in(folder):
        match other.settings:
            case {"cluster": {"context": taken}, "paperclip": dict(own)} if taken == context:
                if own.get("namespace", _NAMESPACE) == _NAMESPACE:
                    raise BadInput(
                        f"{other.shown} already runs Paperclip in {_NAMESPACE} on this cluster."
                        " For a second one there, copy that file without its `secure` values and"
                        " its encryptionsalt, with `{}` for each key and another"
                        " paperclip.namespace and host. Then run this again, to generate its keys"
                    )


def obtain_passphrase(pulumi: Pulumi, backend: str) -> None:
    """Makes sure that Pulumi will be able to encrypt, and asks for a passphrase if it must."""
    path = pulumi.stack_file.path
    has_salt = passphrase.salt_of(path)
    has_provider = path.exists() and PulumiYaml(path).data.get("secretsprovider")
    is_cloud = backend.startswith(("https://", "http://"))
    if passphrase.is_given(os.environ) or (not has_salt and (has_provider or is_cloud)):
        return
    if not sys.stdin.isatty():
        raise BadInput(
            "a passphrase encrypts the stack's keys, and there is no terminal to ask for it on:"
            f" set {passphrase.VARIABLE} or {passphrase.VARIABLE}_FILE"
        )
    if has_salt:
        pulumi.unlock()
    else:
        pulumi.variables.update(passphrase.ask_for_new(pulumi.stack))
