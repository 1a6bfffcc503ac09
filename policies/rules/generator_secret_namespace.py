"""A generator's credentials must be in the namespace of each ExternalSecret that uses it.

## What happens

A generator, a ClusterGenerator too, reads its Secret from the namespace of the ExternalSecret and
ignores `secretRef.namespace`. Only a ClusterSecretStore honours that field. The sync fails, the
last token stays in place until it expires, and only the ExternalSecret's status says why.

This is a warning, as a copy of the Secret may have been applied by hand.

## Bad example

```yaml
apiVersion: generators.external-secrets.io/v1alpha1
kind: ClusterGenerator
metadata: {name: github}
spec:
  kind: GithubAccessToken
  generator:
    githubAccessTokenSpec:
      auth:
        privateKey:
          secretRef: {name: github-app, key: pem, namespace: platform}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: token, namespace: ci}
spec:
  dataFrom:
    - sourceRef: {generatorRef: {kind: ClusterGenerator, name: github}}
```

## Good example

```yaml
apiVersion: generators.external-secrets.io/v1alpha1
kind: ClusterGenerator
metadata: {name: github}
spec:
  kind: GithubAccessToken
  generator:
    githubAccessTokenSpec:
      auth:
        privateKey:
          secretRef: {name: github-app, key: pem, namespace: platform}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: token, namespace: ci}
spec:
  dataFrom:
    - sourceRef: {generatorRef: {kind: ClusterGenerator, name: github}}
---
apiVersion: v1
kind: Secret
metadata: {name: github-app, namespace: ci}
```

## Known limits

The generator must be at hand, and must name another namespace. List a hand-made copy under
`existing` in the policy config.
"""

from collections.abc import Iterator

from ..kube import UNKNOWN, Grouping, Index, Resource, kinds, skip_unknown
from ..kube.pods.contents import contents
from ..rule import Problems, stack_rule, warning

_GROUP = "generators.external-secrets.io"
_CLUSTER_WIDE = Grouping(f"ClusterGenerator.{_GROUP}", lambda generator: [generator.name])


@stack_rule(kinds.EXTERNAL_SECRET)
def check(external_secret: Resource, index: Index) -> Problems:
    here = external_secret.stated_namespace
    if here is None or external_secret.namespace is UNKNOWN:
        return
    with skip_unknown:
        for source in external_secret["spec"]["dataFrom"]:
            reference = source["sourceRef"]["generatorRef"]
            kind, name = f"{reference['kind'].text()}.{_GROUP}", reference["name"].text()
            is_cluster_wide = kind == _CLUSTER_WIDE.kind
            found = index.lookup(_CLUSTER_WIDE, name) if is_cluster_wide else ()
            for generator in (found or index.named(kind, name, here))[:1]:
                for secret, there in sorted(set(_secrets(generator["spec"].value))):
                    if there != here and not contents(kinds.SECRET, secret, here, index).makers:
                        yield warning(
                            f"uses {generator.label}, which names Secret {there}/{secret}. That "
                            f"namespace is ignored: unless {here} has a copy, the sync will fail.",
                            f"Provide Secret {secret} in {here}.",
                            reference,
                        )


def _secrets(value: object) -> Iterator[tuple[str, str]]:
    """Yields the name and namespace of each Secret reference, in any generator's own fields."""
    if isinstance(value, dict):
        name, namespace = value.get("name"), value.get("namespace")
        if "key" in value and isinstance(name, str) and isinstance(namespace, str):
            yield name, namespace
        for each in value.values():
            yield from _secrets(each)
