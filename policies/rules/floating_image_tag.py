"""An image should be pinned, so that a restart runs the same build.

## What happens

A pod that restarts or moves pulls whatever the tag means that day. It upgrades with no change to
any manifest, and there is nothing to roll back to.

A tag floats if it is missing, or names a channel or a variant and no build: `latest`, `main-stable`,
`nightly`, `alpine`, `pg16-latest`. A version, a date, a commit or a digest pins it.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: gateway}
spec:
  containers:
    - {name: litellm, image: "ghcr.io/berriai/litellm:main-stable"}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: gateway}
spec:
  containers:
    - {name: litellm, image: "ghcr.io/berriai/litellm:main-v1.81.3-stable"}
```

## Known limits

- A tool may pin the image later. `stackctl check` sees what Kustomize pins, but not what Flux does.
- A short version such as `17` moves too, within limits that its publisher promises. It passes.
- Placeholders, a chart's test pods and images with `imagePullPolicy: Never` pass.
"""  # noqa: E501

from functools import lru_cache

from ..kube import Index, Workload, kinds, lazy_pattern
from ..kube.image_reference import parse_image
from ..kube.pods.process import processes
from ..kube.releases import is_floating
from ..rule import Problems, rule, warning

_REPOSITORY = lazy_pattern(r"[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*")
_INJECTED = "auto"  # Istio's webhook puts the real image in its place


@rule(*kinds.WORKLOADS)
def check(workload: Workload, index: Index) -> Problems:
    if str(workload.annotations.get("helm.sh/hook")).startswith("test"):
        return
    floating = [
        process.container
        for process in processes(workload, index)
        if _floats(process.container["image"].text())
        and process.container["imagePullPolicy"].value != "Never"
    ]
    if floating:
        yield warning(
            f"does not pin the image of {', '.join(each.name for each in floating)}, so a restart "
            "may pull a different build.",
            "Name a version, a commit or a digest.",
            floating[0]["image"],
        )


@lru_cache(maxsize=4096)
def _floats(text: str) -> bool:
    image = parse_image(text)
    if image.digest or text == _INJECTED or not _REPOSITORY.fullmatch(image.repository):
        return False
    return is_floating(image.tag)
