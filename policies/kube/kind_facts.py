"""Facts about kinds of object that a manifest does not show. docs/images.md describes each fact."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, NamedTuple

from .fields import UNKNOWN, Field, Manifest, Unreadable
from .lazy import lazy_pattern
from .resources import Resource
from .strict import fact_readers, only_keys, read_facts, required_text

_NAME_TEMPLATE = lazy_pattern(r"([^{}*]*)(?:\{([^{}]+)\}([^{}*]*(?:-\*)?))?")


class Condition(NamedTuple):
    """A dotted path to a field, and the values or glob patterns that it is compared with."""

    path: str
    values: tuple[str | bool, ...]

    def is_met_by(self, manifest: Manifest) -> bool:
        """Returns whether the field has one of the values. The pattern `*` matches any value."""
        return any(
            found is wanted if isinstance(wanted, bool) else fnmatchcase(str(found), wanted)
            for found in values_at(manifest, self.path)
            if found is not UNKNOWN
            for wanted in self.values
        )


def values_at(value: Any, path: str) -> Iterator[Any]:
    """Yields what is set at a dotted path. A list on the way stands for each of its items."""
    if isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif path and isinstance(value, dict):
        key, _, rest = path.partition(".")
        yield from values_at(value.get(key), rest)
    elif value is UNKNOWN or (not path and value is not None):
        yield value


def first_met(conditions: Sequence[Condition] | None, resource: Resource) -> Condition | None:
    """Returns the first of the conditions that the object meets, if any."""
    return next((it for it in conditions or () if it.is_met_by(resource.manifest)), None)


def _conditions(field: Field) -> list[Condition]:
    conditions = []
    for path, stated in field.mapping().items():
        values = tuple(stated) if isinstance(stated, list) else (stated,)
        if not (values and all(isinstance(it, str | bool) for it in values)):
            raise Unreadable(field[str(path)], "text, true or false, or a list of those")
        conditions.append(Condition(str(path), values))
    return conditions


_Conditions = Annotated[list[Condition] | None, _conditions]


class ReferenceField(NamedTuple):
    """What a field refers to. docs/rules/dangling-reference.md describes each key."""

    to: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    any_namespace: bool = False
    often_elsewhere: bool = False


def _references(field: Field) -> dict[str, ReferenceField]:
    references = {}
    for path in map(str, field.mapping()):
        entry = field[path]
        only_keys(entry, ("to", "ignore", "anyNamespace", "oftenElsewhere"))
        references[path] = ReferenceField(
            _kinds(entry["to"]),
            tuple(entry["ignore"].texts()),
            entry["anyNamespace"].flag(),
            entry["oftenElsewhere"].flag(),
        )
    return references


class Product(NamedTuple):
    """Objects that a controller makes. Their name is a field's value between two fixed texts."""

    kinds: tuple[str, ...]
    prefix: str
    name_paths: list[str]
    """The first of these fields that is set gives the name."""
    suffix: str
    namespace_paths: list[str]
    declares: bool


def _products(field: Field) -> dict[str, Product]:
    products = {}
    for template in map(str, field.mapping()):
        entry = field[template]
        if not (parts := _NAME_TEMPLATE.fullmatch(template)):
            raise Unreadable(entry, "under a name such as {metadata.name}-app or {metadata.name}-*")
        only_keys(entry, ("kinds", "namespace", "declares"))
        prefix, name, suffix = parts.groups("")
        products[template] = Product(
            _kinds(entry["kinds"]),
            prefix,
            _alternatives(name),
            suffix,
            _alternatives(entry["namespace"].text()),
            entry["declares"].flag(),
        )
    return products


def _alternatives(paths: str) -> list[str]:
    return paths.split("|") if paths else []


def _kinds(field: Field) -> tuple[str, ...]:
    if not field:
        raise Unreadable(field, "a list of kinds, such as [Secret, Issuer.cert-manager.io]")
    return tuple(map(required_text, field))


class KindFacts(NamedTuple):
    """What is known about one kind of object. None means not known.

    Each fact is annotated with the function that reads it from a config file, where its key is
    its name in camel case.
    """

    holds_data: Annotated[bool | None, Field.flag] = None
    loses: Annotated[str | None, required_text] = None
    deletes_only_with: _Conditions = None
    keeps_with: _Conditions = None
    drops_with: _Conditions = None
    data_fields: Annotated[list[str] | None, Field.texts] = None
    helm_release_with: _Conditions = None
    references: Annotated[dict[str, ReferenceField] | None, _references] = None
    makes: Annotated[dict[str, Product] | None, _products] = None


_NO_FACTS = KindFacts()
FACTS = fact_readers(KindFacts)


class KindEntry(NamedTuple):
    """One entry under `kinds`: the kinds that it covers, and their facts."""

    names: list[str]
    facts: dict[str, Any]


def read_kind_entry(entry: Field) -> KindEntry:
    only_keys(entry, {"names", "source", *FACTS})
    names = [required_text(each) for each in entry["names"]]
    if not names:
        raise Unreadable(entry["names"], "a list of kinds, such as [Cluster.postgresql.cnpg.io]")
    facts = read_facts(entry, FACTS)
    if "makes" in facts and any(name.startswith("*") for name in names):
        raise Unreadable(entry["names"], "a list of exact kinds, which `makes` needs")
    return KindEntry(names, facts)


class KindCatalogue:
    """Looks up the facts about a kind. Later entries override earlier ones, fact by fact.

    `references` and `makes` are overridden key by key, so that an entry can add to them.
    """

    def __init__(self, entries: Sequence[KindEntry]) -> None:
        self._entries = entries
        self._known: dict[str, KindFacts] = {}

    def facts(self, qualified_kind: str) -> KindFacts:
        if (known := self._known.get(qualified_kind)) is None:
            # `*.GROUP` covers every kind of exactly that API group.
            names = {qualified_kind, f"*.{qualified_kind.partition('.')[2]}"}
            merged: dict[str, Any] = {}
            for entry in self._entries:
                if not names.isdisjoint(entry.names):
                    for name, fact in entry.facts.items():
                        is_table = isinstance(fact, dict)
                        merged[name] = merged.get(name, {}) | fact if is_table else fact
            known = self._known[qualified_kind] = KindFacts(**merged)
        return known

    def knows(self, qualified_kind: str) -> bool:
        """Returns whether there is any fact about the kind."""
        return self.facts(qualified_kind) != _NO_FACTS

    def kinds_that_make(self, qualified_kind: str) -> list[str]:
        """Returns the other kinds whose controllers can make an object of this kind."""
        found = dict.fromkeys(
            name
            for entry in self._entries
            if any(qualified_kind in it.kinds for it in entry.facts.get("makes", {}).values())
            for name in entry.names
        )
        return [name for name in found if name != qualified_kind]

    def is_helm_release(self, resource: Resource) -> bool:
        """Returns whether the object asks a controller to install a Helm chart."""
        return bool(first_met(self.facts(resource.qualified_kind).helm_release_with, resource))
