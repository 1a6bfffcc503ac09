"""What release 0.1.0 (commit 837bd5b) declared for each of its stack files.

To record another release, run this file with that release's checkout as the working folder and on
PYTHONPATH, and give it the path of the record to write.
"""

import dataclasses
import json
import lzma
import sys
from pathlib import Path

from stackctl.changes import Declared
from stackctl.changes.versions import version_of
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack

RECORD = Path(__file__).with_name("released-0.1.0.json.xz")


def declared(stack_file):
    return version_of(render(find_stack(None, stack_file))).declared


def released(stack):
    """The text of the stack's file, and what the release made of it."""
    saved = json.loads(lzma.decompress(RECORD.read_bytes()))[stack]
    return saved["file"], [Declared(**each) for each in saved["declared"]]


if __name__ == "__main__":
    record = {
        file.name.split(".")[1]: {
            "file": file.read_text(),
            "declared": list(map(dataclasses.asdict, declared(file))),
        }
        for file in sorted(Path.cwd().glob("Pulumi.*.yaml"))
    }
    Path(sys.argv[1]).write_bytes(lzma.compress(json.dumps(record).encode()))
