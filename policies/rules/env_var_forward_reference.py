"""`$(NAME)` in a variable must come after the entry that sets `NAME`.

## What happens

The kubelet expands `env` from top to bottom, and leaves a reference that it cannot resolve as it
is. The process then gets the text `$(PASSWORD)` in its database URL, and nothing reports it.

A name that is set further down is an error, or a warning if an `envFrom` that is not at hand may
set it too. A name in capitals that is set nowhere is a warning; the image's own variables, such as
`PATH`, are not available here. `$$(NAME)` is the way to ask for the text itself.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: wiki}
spec:
  containers:
    - name: wiki
      env:
        - {name: DATABASE_URL, value: "postgres://wiki:$(PASSWORD)@db/wiki"}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: wiki}
spec:
  containers:
    - name: wiki
      env:
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
        - {name: DATABASE_URL, value: "postgres://wiki:$(PASSWORD)@db/wiki"}
```

## Known limits

Names shaped like the variables that Kubernetes adds for Services are left alone, unless they are
set further down. A name that is set nowhere is not quoted, as it may be part of a password.
"""

from ..kube import Container, Index, Workload, is_whole, kinds, lazy_pattern, skip_unknown
from ..kube.pods.environment import Environment, references
from ..rule import Problem, Problems, error_if_whole, rule, warning

_CAPITALS = lazy_pattern(r"[A-Z_][A-Z0-9_]*")
_FROM_A_SERVICE = lazy_pattern(r"_SERVICE_HOST$|_SERVICE_PORT|_PORT$|_PORT_\d+_")


@rule(*kinds.WORKLOADS)
def check(workload: Workload, index: Index) -> Problems:
    for container in workload.containers:
        with skip_unknown:
            if any("$(" in str(it["value"].value) for it in container["env"].entries_with("value")):
                yield from _unresolved(workload, container, index)


def _unresolved(workload: Workload, container: Container, index: Index) -> Problems:
    variables = Environment(workload, container, index)
    entries = [(entry["name"].text(), entry["value"]) for entry in container["env"]]
    last = {name: position for position, (name, _) in enumerate(entries)}
    earlier: set[str] = set()
    for position, (name, value) in enumerate(entries):
        for wanted in dict.fromkeys(references(str(value.value))):
            if wanted in earlier or (inherited := variables.inherited(wanted)).is_set:
                continue
            subject = f"sets {name} in container {container.name}"
            if last.get(wanted, -1) > position:
                unless = "" if inherited.is_unset else "unless envFrom sets it too, "
                yield Problem(
                    "warning" if unless else error_if_whole(index, workload),
                    f"{subject} from $({wanted}), which is only set further down: {unless}the "
                    "process will get that text in place of the value.",
                    f"Move {wanted} above {name}.",
                    value,
                    from_absence=bool(container["envFrom"].value),
                )
            elif inherited.is_unset and _is_user_variable(wanted) and is_whole(workload, index):
                yield warning(
                    f"{subject} from a $(...) that no entry above it sets: the process will get "
                    "that text in place of a value.",
                    "Set that variable above it, or write $$(...) if the text is meant.",
                    value,
                    from_absence=True,
                )
        earlier.add(name)


def _is_user_variable(name: str) -> bool:
    """Returns false for a shell's `$(command)`, and for a variable that Kubernetes may add."""
    return bool(_CAPITALS.fullmatch(name)) and not _FROM_A_SERVICE.search(name)
