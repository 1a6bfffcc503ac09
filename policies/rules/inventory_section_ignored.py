"""A shell's inventory must list tools only in sections that get installed.

## What happens

The Ruflo and Paperclip shells install what `inventory.yaml` lists under `mise`, `npm-global`,
`pipx` and `cargo`, and remove what is under the same keys of `removed`. They pass over any other
section and report success. A tool that was once installed by hand hides this until the volume is
new. This is a warning.

## Bad example

```yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: inventory}
data:
  inventory.yaml: |
    uv: [ruff]
---
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  containers:
    - name: shell
      volumeMounts: [{name: inventory, mountPath: /etc/ruflo-shell}]
  volumes: [{name: inventory, configMap: {name: inventory}}]
```

## Good example

```yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: inventory}
data:
  inventory.yaml: |
    pipx: [ruff]
---
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  containers:
    - name: shell
      volumeMounts: [{name: inventory, mountPath: /etc/ruflo-shell}]
  volumes: [{name: inventory, configMap: {name: inventory}}]
```

## Known limits

The ConfigMap must be at hand, and mounted at `/etc/ruflo-shell` or `/etc/paperclip-shell`. The
tools' names are not checked.
"""

from collections.abc import Iterator

from ..kube import Index, Workload, kinds, skip_unknown
from ..kube.network.servers import SERVERS
from ..kube.pods.contents import contents
from ..kube.pods.mounts import mounts
from ..kube.pods.references import pod_references
from ..rule import Problems, stack_rule, warning

_FILE = "inventory.yaml"
_FOLDERS = ("/etc/ruflo-shell", "/etc/paperclip-shell")
_MANAGERS = ("mise", "npm-global", "pipx", "cargo")
_READ = {"removed", *_MANAGERS, *(f"removed.{manager}" for manager in _MANAGERS)}
_MAX_DEPTH = 10


@stack_rule(*SERVERS)
def check(workload: Workload, index: Index) -> Problems:
    for each in pod_references(workload):
        if each.kind != kinds.CONFIG_MAP or each.use == "variable":
            continue
        with skip_unknown:
            for entry in contents(each.kind, each.name, workload.namespace, index).entries(_FILE):
                if each.name in _inventories(workload) and (fault := _fault(entry.text())):
                    yield warning(
                        f"takes its shell's inventory from ConfigMap {each.name}, {fault}: those "
                        "tools will not be installed, and the reconcile will report success.",
                        f"List tools under {', '.join(_MANAGERS)}, or build them into the image.",
                        each.at,
                    )


def _inventories(workload: Workload) -> set[str]:
    return {
        mount.source["name"].text()
        for container in workload.containers
        for mount in mounts(workload, container)
        if mount.type == "configMap" and mount.path.removesuffix(f"/{_FILE}") in _FOLDERS
    }


def _fault(text: str) -> str | None:
    import yaml  # Few checks meet an inventory.

    try:
        ignored = [name for name in _sections(text) if name not in _READ]
    except (yaml.YAMLError, ValueError):
        return "which is not valid YAML"
    return f"where nothing reads {', '.join(ignored)}" if ignored else None


def _sections(text: str) -> Iterator[str]:
    """Yields the inventory's sections from the parser's events, so that no alias is expanded."""
    import yaml

    open_nodes: list[list[str]] = []  # Each open collection's keys and values so far.
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            open_nodes.pop()
        elif isinstance(event, yaml.NodeEvent) and open_nodes:
            name = getattr(event, "value", "")
            is_key = len(open_nodes[-1]) % 2 == 0
            if is_key and len(open_nodes) == 1:
                yield name
            elif is_key and len(open_nodes) == 2 and open_nodes[0][-2:-1] == ["removed"]:
                yield f"removed.{name}"
            open_nodes[-1].append(name)
        if isinstance(event, yaml.CollectionStartEvent):
            if len(open_nodes) == _MAX_DEPTH:
                return
            open_nodes.append([])
