"""A client of LiteLLM must be given one of LiteLLM's keys, not a model provider's.

## What happens

LiteLLM accepts only its own virtual keys. If `OPENAI_BASE_URL` points at it while `OPENAI_API_KEY`
holds the key of the provider behind it, every model call gets 401, though the Secret is in sync and
the pod starts.

The variable is followed through its ExternalSecret, and that one's template, to the name of the key
in the store. A provider's key under a variable of its own is fine.

## Bad example

```yaml
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: llm}
spec:
  data: [{secretKey: OPENAI_API_KEY, remoteRef: {key: OPENROUTER_API_KEY}}]
---
apiVersion: v1
kind: Pod
metadata: {name: chat}
spec:
  containers:
    - name: chat
      envFrom: [{secretRef: {name: llm}}]
      env: [{name: OPENAI_BASE_URL, value: "http://litellm:4000"}]
```

## Good example

```yaml
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: llm}
spec:
  data: [{secretKey: OPENAI_API_KEY, remoteRef: {key: CHAT_LITELLM_KEY}}]
---
apiVersion: v1
kind: Pod
metadata: {name: chat}
spec:
  containers:
    - name: chat
      envFrom: [{secretRef: {name: llm}}]
      env: [{name: OPENAI_BASE_URL, value: "http://litellm:4000"}]
```

## Known limits

Both ends are known by name: a host with `litellm` in it, and a remote key that names a provider.
A remote key named for OpenAI is not judged, as virtual keys are often stored so. Waive the rule if
the name misleads, or if the gateway checks no keys.
"""

import re
from collections.abc import Hashable, Iterable

from ..kube import Field, Grouping, Index, Resource, Workload, kinds, lazy_pattern, skip_unknown
from ..kube.network.servers import host_of
from ..kube.pods.contents import contents, external_secrets
from ..kube.pods.environment import Environment, Variable
from ..rule import Problem, Problems, stack_rule

_PROVIDER = lazy_pattern(
    r"(?<![a-z])(open.?router|anthropic|groq|mistral|deepseek|gemini|together.?ai|xai)(?![a-z])",
    re.I,
)
_GATEWAY = lazy_pattern(r"lite.?llm|virtual|gateway|proxy", re.I)
_ONE_KEY = lazy_pattern(r'\{\{-?\s*(?:\.(\w+)|index \. "([^"]+)")\s*(?:\|[\s\w|]*)?-?\}\}')


@stack_rule(*kinds.WORKLOADS)
def check(workload: Workload, index: Index) -> Problems:
    if not index.lookup(_WITH_PROVIDER_KEYS, workload.namespace):
        return
    for container in workload.containers:
        with skip_unknown:
            variables = Environment(workload, container, index)
            key, url = variables["OPENAI_API_KEY"], variables["OPENAI_BASE_URL"]
            if not url.is_set:
                url = variables["OPENAI_API_BASE"]
            _, template = _origin(url, workload, index)
            if "litellm" not in (host_of(url.presumed or template) or ""):
                continue
            if remote := _provider_key(key, workload, index):
                yield Problem(
                    "warning" if key.replaceable or url.replaceable else "error",
                    f"points container {container.name} at LiteLLM, but takes OPENAI_API_KEY from "
                    f"{remote} in the store, a provider's key: every model call will get 401.",
                    "Issue a virtual key in LiteLLM, and fetch that as OPENAI_API_KEY.",
                    key.at,
                )
                return


def _origin(variable: Variable, workload: Workload, index: Index) -> tuple[Resource | None, str]:
    """Returns the ExternalSecret behind a variable, and the template of the variable's value."""
    if not variable.secret:
        return None, ""
    name, key = variable.secret
    makers = external_secrets(contents(kinds.SECRET, name, workload.namespace, index))
    if len(makers) != 1:
        return None, ""
    template = makers[0]["spec"]["target"]["template"]
    as_fetched = "" if template["templateFrom"] else f'{{{{ index . "{key}" }}}}'
    return makers[0], template["data"][key].text(as_fetched)


def _provider_key(variable: Variable, workload: Workload, index: Index) -> str | None:
    maker, template = _origin(variable, workload, index)
    match = _ONE_KEY.fullmatch(template.strip())
    for entry in maker["spec"]["data"] if maker and match else ():
        if match and entry["secretKey"].text() == (match[1] or match[2]):
            return _of_a_provider(entry)
    return None


def _of_a_provider(entry: Field) -> str | None:
    remote = entry["remoteRef"]
    name = "/".join(filter(None, [remote["key"].text(), remote["property"].text()]))
    return name if _PROVIDER.search(name) and not _GATEWAY.search(name) else None


def _namespaces(external_secret: Resource) -> Iterable[Hashable]:
    fetched = external_secret["spec"]["data"]
    return [external_secret.namespace] if any(map(_of_a_provider, fetched)) else []


_WITH_PROVIDER_KEYS = Grouping(kinds.EXTERNAL_SECRET, _namespaces)
