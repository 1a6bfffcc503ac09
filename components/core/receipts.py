"""Receipts: settings that `stackctl` writes once it has done an edit's work in the cluster.

An older Paperclip, a new database password and a new major version of PostgreSQL each lose data if
they are only deployed. A receipt becomes an annotation, from which a review can tell that the data
has been dealt with.
"""

from typing import Annotated

import pulumi

from .manifests import Manifest, present
from .scalars import TextPattern

Receipt = Annotated[
    str,
    TextPattern(
        r"[-.\w]+ at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC",
        "what stackctl wrote here, such as production at 2026-01-31 09:30:00 UTC",
    ),
]


def with_receipts(obj: Manifest, receipts: dict[str, str | None]) -> Manifest:
    """Returns the object with the time of each receipt in the annotation of that name.

    A receipt of another stack, which was copied or inherited, says nothing about this one.
    """
    own = f"{pulumi.get_stack()} at "
    times = {
        f"agent-stack/{name}": receipt.removeprefix(own)
        for name, receipt in receipts.items()
        if receipt and receipt.startswith(own)
    }
    metadata = obj["metadata"]
    annotations = metadata.get("annotations", {}) | times
    return obj | {"metadata": metadata | present(annotations=annotations)}
