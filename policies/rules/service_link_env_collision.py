"""A Service's name must not produce a variable that the image reads as its own setting.

## What happens

For each Service in the namespace, Kubernetes gives every container variables such as
`N8N_PORT=tcp://10.96.0.7:5678`. An application that reads its own port from that name cannot parse
it, and crash-loops. It often survives its first start, if the pod was there before the Service.

The names that an image reads are its `readsVariables` in [the image facts](../images.md). Either
fix passes: `enableServiceLinks: false`, or setting the variable. Headless and ExternalName Services
produce no variables.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: n8n}
spec:
  containers:
    - {name: n8n, image: "n8nio/n8n:2.13.4"}
---
apiVersion: v1
kind: Service
metadata: {name: n8n}
spec:
  ports: [{port: 5678}]
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: n8n}
spec:
  enableServiceLinks: false
  containers:
    - {name: n8n, image: "n8nio/n8n:2.13.4"}
---
apiVersion: v1
kind: Service
metadata: {name: n8n}
spec:
  ports: [{port: 5678}]
```

## Known limits

- A Service that is merely named like the container is no evidence, so other images pass.
- It is a warning if an `envFrom` that is not at hand may set the variable, or if the container runs
  something other than the image's application.
"""

from ..kube import Resource, as_written, kinds, lazy_pattern
from ..kube.pods.process import Process
from ..rule import Problem, Problems, container_rule

_LINK = lazy_pattern(r"([A-Z][A-Z0-9_]*?)_(SERVICE_HOST|SERVICE_PORT|PORT)")


@container_rule
def check(process: Process) -> Problems:
    names = process.facts.reads_variables
    if not (names and process.workload.pod["enableServiceLinks"].flag(True)):
        return
    for name in names:
        service = _producer(name, process)
        if service is None or (variable := process.environment()[name]).is_set:
            continue
        # The other links hold a plain address or number, which may even be what is wanted.
        is_url = name.endswith("_PORT") and not name.endswith("_SERVICE_PORT")
        is_certain = is_url and variable.is_unset and process.serves
        yield Problem(
            "error" if is_certain else "warning",
            f"gets {name} from {service.label}, and container {process.name} reads that as its "
            f"own setting. It {'will' if is_certain else 'may'} fail to start.",
            f"Set enableServiceLinks to false, or set {name} in env.",
            process.container["env"],
            from_absence=process.may_gain_variables,
        )


def _producer(variable: str, process: Process) -> Resource | None:
    if not (link := _LINK.fullmatch(variable)):
        return None
    name = link[1].lower().replace("_", "-")
    for service in process.index.named(kinds.SERVICE, name, process.workload.namespace):
        spec = as_written(service)["spec"]
        if spec["clusterIP"].text() != "None" and spec["type"].text() != "ExternalName":
            return service
    return None
