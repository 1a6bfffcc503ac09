"""A pod must not be able to land on a node that cannot run its image.

## What happens

The scheduler does not look at images. On a node of another architecture the pull fails, or the
container exits with `exec format error`. What an image is built for is its `architectures` in
[the image facts](../images.md). Jobs, hooks and init containers count too.

| The pod | Level |
|---|---|
| Selects only other architectures, or only such nodes by name | error |
| Is a DaemonSet's, and accepts a known node of another architecture | error |
| Accepts a known node of another architecture | warning |
| Selects nothing, and no node is known | warning |

Nodes are known if they are among the objects or under `existing` in the policy config, with their
`kubernetes.io/arch` label. They tell whether a selector such as `zone: edge` is enough.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  containers:
    - {name: ruflo, image: "ghcr.io/derio-net/ruflo-server:864f1e3"}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  nodeSelector: {kubernetes.io/arch: amd64}
  containers:
    - {name: ruflo, image: "ghcr.io/derio-net/ruflo-server:864f1e3"}
```

## Known limits

- With no known node, any selector on another label is trusted. With some, there are taken to be no
  others.
- A node that emulates other architectures is still reported.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice

from ..kube import Field, Grouping, Index, Resource, kinds
from ..kube.pods import placement
from ..kube.pods.process import Process
from ..rule import Problem, Problems, container_rule

ARCH = "kubernetes.io/arch"
_ANY = "*"
_COMMON = ("amd64", "arm64")
_PLATFORM_LABELS = ("kubernetes.io/os", ARCH)


def _architecture(node: Resource) -> str | None:
    label = placement.node_labels(node).get(ARCH)
    return label if isinstance(label, str) else None


def _by_architecture(node: Resource) -> Iterable[Hashable]:
    return [architecture, _ANY] if (architecture := _architecture(node)) else []


_NODES = Grouping(kinds.NODE, _by_architecture)


@container_rule
def check(process: Process) -> Problems:
    built_for = process.facts.architectures
    if not built_for:
        return
    pod = process.workload.pod
    selected = placement.pinned_values(pod, ARCH)
    if selected is not None and selected <= set(built_for):
        return
    if selected is not None and selected.isdisjoint(built_for):
        is_certain, where = True, "a node of another architecture"
    elif process.index.lookup(_NODES, _ANY):
        pinned = placement.pinned_nodes(pod)
        wrong = list(
            islice(_wrong_nodes(pod, built_for, process.index), len(pinned) if pinned else 1)
        )
        if not wrong:
            return
        is_everywhere = process.workload.qualified_kind == kinds.DAEMON_SET
        is_certain = is_everywhere or (pinned is not None and pinned <= set(wrong))
        where = f"node {wrong[0]}, which has another architecture"
    elif _goes_anywhere(pod) and any(
        placement.allows_label(pod, ARCH, other) for other in _COMMON if other not in built_for
    ):
        is_certain, where = False, "a node of any architecture"
    else:
        return
    yield Problem(
        "error" if is_certain else "warning",
        f"{'will' if is_certain else 'may'} land on {where}, but the image of container "
        f"{process.name} runs only on {' and '.join(built_for)}.",
        f"Select nodes with {ARCH}: {built_for[0]}.",
        pod["nodeSelector"],
    )


def _wrong_nodes(pod: Field, built_for: list[str], index: Index) -> Iterator[str]:
    suitable = sum(len(index.lookup(_NODES, each)) for each in built_for)
    if suitable < len(index.lookup(_NODES, _ANY)):  # most clusters have one architecture
        for node in placement.eligible_nodes(pod, index):
            if _architecture(node) not in (None, *built_for):
                yield node.name


def _goes_anywhere(pod: Field) -> bool:
    return any(
        all(each.key in _PLATFORM_LABELS for each in term) for term in placement.node_terms(pod)
    )
