"""Two containers of one pod cannot listen on the same port.

## What happens

Containers in a pod share one network. The second to bind a port fails with `address already in
use` and restarts for ever. The API server accepts such a pod.

A container's ports are those that it declares, and the value of its `PORT` variable. A collision
is an error. It is a warning if it rests on a `PORT` that the container may not use: one that both
containers take from the same `envFrom`, or one of a worker that runs the other's image with another
command. Init containers take part only if they are native sidecars.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: board}
spec:
  containers:
    - {name: board, image: "board:1.4", ports: [{containerPort: 8081}]}
    - {name: bridge, image: "bridge:2.0", env: [{name: PORT, value: "8081"}]}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: board}
spec:
  containers:
    - {name: board, image: "board:1.4", ports: [{containerPort: 8081}]}
    - {name: bridge, image: "bridge:2.0", env: [{name: PORT, value: "8082"}]}
```

## Known limits

A port that shows only in an image, in arguments or in a config file is not seen. Two containers
may bind one port on different addresses, or declare one that they never bind: waive the rule there.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..kube import Container, Field, Index, Workload, kinds
from ..kube.pods.environment import Environment
from ..kube.pods.ports import declared_ports
from ..rule import Problem, Problems, error_if_whole, rule


class _Listener(NamedTuple):
    number: int
    protocol: str
    container: Container
    at: Field
    by_variable: bool = False


@rule(*kinds.WORKLOADS)
def check(workload: Workload, index: Index) -> Problems:
    if len(workload.containers) < 2:
        return
    holders: dict[tuple[int, str], _Listener] = {}
    reported = set()
    for listener in _listeners(workload, index):
        holder = holders.setdefault((listener.number, listener.protocol), listener)
        pair = frozenset([holder.container.name, listener.container.name])
        if len(pair) == 1 or pair in reported:
            continue
        reported.add(pair)
        # A variable's value may be a secret.
        port = (
            "the port in PORT" if holder.by_variable else f"{holder.protocol} port {holder.number}"
        )
        in_doubt = listener.by_variable and _may_ignore_port(listener, holder.container)
        yield Problem(
            "warning" if in_doubt else error_if_whole(index, workload),
            f"gives {port} to both {holder.container.name} and {listener.container.name}. The "
            "second container to listen there will crash with `address already in use`.",
            "Give each container a port of its own.",
            listener.at,
        )


def _listeners(workload: Workload, index: Index) -> Iterator[_Listener]:
    for port in declared_ports(workload):
        if port.number:
            yield _Listener(port.number, port.protocol, port.container, port.at)
    for container in workload.containers:
        if not container.runs_to_completion:
            variable = Environment(workload, container, index)["PORT"]
            text = variable.value or ""
            if variable.at and text.isdecimal() and len(text) <= 5 and int(text):
                yield _Listener(int(text), "TCP", container, variable.at, by_variable=True)


def _may_ignore_port(listener: _Listener, other: Container) -> bool:
    container = listener.container
    if listener.at.value in [source.value for source in other["envFrom"]]:
        return True
    runs_alike = all(container[key].value == other[key].value for key in ("command", "args"))
    return container["image"].value == other["image"].value and not runs_alike
