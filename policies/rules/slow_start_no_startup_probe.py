"""A container that starts slowly should have a startup probe ahead of its liveness probe.

## What happens

Liveness starts counting while the container is still migrating or installing, and kills it. The
next start does the same work and is killed at the same point. A startup probe holds liveness back
for as long as the start needs, and no longer.

A container is a slow starter if [the image facts](../images.md) say `slowStart`, or if its liveness
probe is put off by 120 seconds or more, which shows that someone has met the problem.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: flows}
spec:
  containers:
    - name: n8n
      image: n8nio/n8n:2.13.4
      livenessProbe: {tcpSocket: {port: 5678}}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: flows}
spec:
  containers:
    - name: n8n
      image: n8nio/n8n:2.13.4
      startupProbe: {tcpSocket: {port: 5678}, failureThreshold: 60}
      livenessProbe: {tcpSocket: {port: 5678}}
```

## Known limits

How long a start takes is not known, so this is a warning, and any startup probe passes.
"""

from ..kube.pods.process import Process
from ..rule import Problems, container_rule, warning

_LONG_DELAY = 120


@container_rule
def check(process: Process) -> Problems:
    liveness = process.container["livenessProbe"]
    if not liveness or process.container["startupProbe"]:
        return
    if process.facts.slow_start and process.serves:
        evidence = "whose image is known to start slowly"
    elif liveness["initialDelaySeconds"].integer(0) >= _LONG_DELAY:
        evidence = "whose long liveness delay suggests a slow start"
    else:
        return
    yield warning(
        f"has no startupProbe on container {process.name}, {evidence}. A start that outlasts the "
        "liveness probe's patience is killed, each time.",
        "Add a startupProbe with the same check and a generous failureThreshold.",
        liveness,
    )
