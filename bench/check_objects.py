"""`check` on a large cluster's objects, rendered into one file."""

from collections.abc import Iterator
from pathlib import Path

from .kit import Result, corpus, kube_linter, measure, memory, ratio, stackctl


def run(folder: Path) -> Iterator[Result]:
    few = corpus.write_objects(folder / "few.yaml", 1_000)
    many = corpus.write_objects(folder / "many.yaml", 10_000)
    small, large, peer = measure(
        stackctl("check", few, prints="Checked 1000 objects"),
        stackctl("check", many, prints="Checked 10000 objects"),
        kube_linter(many),
        runs=3,
    )
    yield ratio("`check` on 10,000 objects, against kube-linter", large, peer, at_most=0.3)
    yield ratio("`check` on 10,000 objects, against 1,000", large, small, at_most=11)
    yield memory("`check` on 10,000 objects, peak memory", large, at_most=300)
