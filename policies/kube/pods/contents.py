"""Which keys a ConfigMap or Secret holds, whether it is at hand itself or a controller makes it."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from .. import kinds
from ..fields import UNKNOWN, Field, Unknown, Unreadable
from ..index import Grouping, Index
from ..resources import Resource, once_per_object

# Annotations that ask a controller to add keys to the object that carries them.
_FILLED_IN = (
    "secret-generator.v1.mittwald.de/",
    "replicator.v1.mittwald.de/replicate-from",
    "reflector.v1.k8s.emberstack.com/reflects",
    "service.beta.openshift.io/inject-cabundle",
)


class Contents(NamedTuple):
    makers: list[Resource]
    """The object itself, or those that ask a controller for it. Empty if none is at hand."""
    tables: list[Field]
    """Mappings whose keys it holds."""
    complete: bool
    """Whether it holds no other key."""

    def holds(self, key: str) -> bool | None:
        """None if the objects at hand do not say."""
        if any(key in table.value for table in self.tables):
            return True
        return False if self.complete else None

    def keys(self) -> list[str]:
        return sorted({str(key) for table in self.tables for key in table.value})

    def entries(self, key: str) -> list[Field]:
        return [table[key] for table in self.tables if key in table.value]


def contents(kind: str, name: str, namespace: str | Unknown, index: Index) -> Contents:
    """`kind` is ConfigMap or Secret."""
    if namespace is UNKNOWN:
        return Contents([], [], False)
    makers = list(index.named(kind, name, namespace))
    for grouping in _PRODUCERS if kind == kinds.SECRET else ():
        makers += index.lookup(grouping, (namespace, name))
    makers += index.lookup(_GENERATED, (kind, name))[:1]
    tables: list[Field] = []
    complete = bool(makers) and not any(it.is_fragment for it in makers)
    for maker in makers:
        try:
            listed, is_all = _READERS[maker.qualified_kind](maker)
            filled = [table for table in listed if table.value is not UNKNOWN and table.mapping()]
        except Unreadable:
            complete = False
            continue
        tables += filled
        # An object with no keys is a placeholder, which something in the cluster fills.
        complete &= is_all and bool(filled) and all(it.value is not UNKNOWN for it in listed)
    return Contents(makers, tables, complete)


def external_secrets(held: Contents) -> list[Resource]:
    return [maker for maker in held.makers if maker.qualified_kind == kinds.EXTERNAL_SECRET]


def target_name(external_secret: Resource) -> str:
    target = external_secret["spec"]["target"]["name"].text()
    return target or external_secret["metadata"]["name"].text()


@once_per_object
def _own(resource: Resource) -> tuple[list[Field], bool]:
    is_token = resource["type"].value == "kubernetes.io/service-account-token"
    is_open = is_token or any(str(key).startswith(_FILLED_IN) for key in resource.annotations)
    is_secret = resource.kind == kinds.SECRET
    return [resource["data"], resource["stringData" if is_secret else "binaryData"]], not is_open


@once_per_object
def _external(resource: Resource) -> tuple[list[Field], bool]:
    spec = resource["spec"]
    template = spec["target"]["template"]
    tables = [template["data"]]
    is_all = spec["target"]["creationPolicy"].text() not in ("Merge", "None")
    if template["templateFrom"].value:
        is_all = False
    # A template's keys replace the fetched ones, unless it merges.
    has_keys = template["data"].mapping() or template["templateFrom"].value
    if not has_keys or template["mergePolicy"].text() == "Merge":
        fetched = {entry["secretKey"].text(): entry.value for entry in spec["data"]}
        tables.append(Field(fetched, spec["data"].path, resource.manifest))
        is_all &= not spec["dataFrom"].value
    return tables, is_all


def _sealed(resource: Resource) -> tuple[list[Field], bool]:
    spec = resource["spec"]
    return [spec["encryptedData"], spec["template"]["data"]], False  # it may patch another Secret


def _certificate(resource: Resource) -> tuple[list[Field], bool]:
    return [Field(dict.fromkeys(["tls.crt", "tls.key"]), (), resource.manifest)], False


def _generated(kustomization: Resource) -> Iterable[Hashable]:
    """Without a namespace, which an overlay may set."""
    for kind, key in (kinds.CONFIG_MAP, "configMapGenerator"), (kinds.SECRET, "secretGenerator"):
        yield from ((kind, entry["name"].text()) for entry in kustomization[key])


def _by_target(kind: str, target: Callable[[Resource], str]) -> Grouping:
    def keys(resource: Resource) -> Iterable[Hashable]:
        namespace = resource.namespace
        return [UNKNOWN if namespace is UNKNOWN else (namespace, target(resource))]

    return Grouping(kind, keys)


_GENERATED = Grouping("Kustomization.kustomize.config.k8s.io", _generated)
_READERS: dict[str, Callable[[Resource], tuple[list[Field], bool]]] = {
    _GENERATED.kind: lambda _: ([], False),
    kinds.CONFIG_MAP: _own,
    kinds.SECRET: _own,
    kinds.EXTERNAL_SECRET: _external,
    kinds.SEALED_SECRET: _sealed,
    kinds.CERTIFICATE: _certificate,
}
_PRODUCERS = (
    _by_target(kinds.EXTERNAL_SECRET, target_name),
    _by_target(kinds.SEALED_SECRET, lambda it: it["metadata"]["name"].text()),
    _by_target(kinds.CERTIFICATE, lambda it: it["spec"]["secretName"].text()),
)
