"""`stackctl render`: the objects that `check` sees, as YAML."""

import argparse
import sys

from ..errors import BadInput
from ..manifests.hiding import REDACTED, without_secrets
from ..manifests.writing import to_yaml
from ..project.sources import add_source_arguments, describe_problems, load_source
from ..terminal import count, printable, progress


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Whatever looks like a secret is redacted. See docs/review.md."
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> int:
    manifests = load_source(args)
    if manifests.problems:  # Half a render would look whole to the next command in a pipe.
        raise BadInput(describe_problems(manifests))
    objects, hidden = without_secrets(manifests.objects)
    sys.stdout.write(to_yaml(objects))
    if hidden:
        progress(f"Hid {count(hidden, 'value')} as {REDACTED}, so do not apply this output.")
    for file, cause in manifests.unbuilt:
        progress(printable(f"{file}: not built in full: {cause}."))
    if manifests.unread:
        progress(printable(f"Only a deploy can expand {', '.join(manifests.unread)}."))
    return 0
