"""Facts about images that a manifest does not show. docs/images.md describes each fact."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from math import inf
from posixpath import normpath
from typing import Annotated, Any, NamedTuple

from .data_files import built_in
from .fields import Field, Unreadable
from .image_reference import ImageReference, parse_image
from .lazy import lazy_pattern
from .quantity import quantity
from .strict import choice, fact_readers, only_keys, read_facts, required_text

INIT_SYSTEMS = ("s6", "other")
PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


class UnsafeProbe(NamedTuple):
    """An HTTP path that these kinds of probe should not use, and the reason."""

    path: str
    because: str
    probes: Sequence[str]


class UsedPath(NamedTuple):
    """A folder that an image writes to or a file that it needs, and when it does."""

    path: str
    unless: Sequence[str] = ()
    """The settings, flags or variables that can move it."""
    only_with: Sequence[str] = ()
    """The words that the settings must hold for it to be used."""
    except_uids: Sequence[int] = ()
    root_only: bool = False
    """Whether, in the image, only root may write to it."""
    when: str = ""
    """Words that continue "when ...", if it is not used at every start."""


class Release(NamedTuple):
    """One release of an image: its version tag, its other tags and its digest."""

    version: str
    tags: Sequence[str]
    digest: str | None


def _user(field: Field) -> str:
    """Reads the value of a Dockerfile's `USER`, and drops its group."""
    text = str(field.value) if type(field.value) is int else required_text(field)
    return text.partition(":")[0]


def _path(field: Field) -> str:
    if not field.text().startswith("/"):
        raise Unreadable(field, "a path that starts with /")
    return field.text()


def _paths(field: Field) -> list[str]:
    return [_path(each) for each in field]


def _memory(field: Field) -> str:
    quantity(field)
    return str(field.value)


def _unsafe_probe(field: Field) -> UnsafeProbe:
    only_keys(field, UnsafeProbe._fields)
    probes = [choice(each, PROBES) for each in field["probes"]]
    return UnsafeProbe(_path(field["path"]), required_text(field["because"]), probes or PROBES)


def _used_path(field: Field) -> UsedPath:
    if not isinstance(field.value, dict):
        return UsedPath(normpath(_path(field)))
    only_keys(field, ("path", "unless", "onlyWith", "exceptUids", "rootOnly", "when"))
    return UsedPath(
        normpath(_path(field["path"])),
        field["unless"].texts(),
        field["onlyWith"].texts(),
        [each.integer(0) for each in field["exceptUids"]],
        field["rootOnly"].flag(),
        field["when"].text(),
    )


def _release(field: Field) -> Release:
    only_keys(field, Release._fields)
    if _bound(field["version"]) is None:
        raise Unreadable(field["version"], "set")
    if (digest := field["digest"]) and not _DIGEST.fullmatch(digest.text()):
        raise Unreadable(digest, "sha256: followed by 64 hexadecimal digits")
    return Release(field["version"].text(), field["tags"].texts(), digest.text() or None)


def _one_of(*valid: str) -> Callable[[Field], str]:
    return lambda field: choice(field, valid)


_Text = Annotated[str | None, required_text]
_Texts = Annotated[list[str] | None, Field.texts]
_Paths = Annotated[list[str] | None, _paths]
_Number = Annotated[int | None, lambda field: field.integer(0)]
_UsedPaths = Annotated[list[UsedPath] | None, lambda field: [*map(_used_path, field)]]
_Flag = Annotated[bool, Field.flag]


class ImageFacts(NamedTuple):
    """What is known about one image. None means not known, which differs from an empty list.

    Each fact is annotated with the function that reads it from a config file, where its key is
    its name in camel case.
    """

    init: Annotated[str | None, _one_of(*INIT_SYSTEMS)] = None
    entrypoint: _Texts = None
    servers: _Texts = None
    subcommands: _Texts = None
    user: Annotated[str | None, _user] = None
    uid: _Number = None
    group: _Number = None
    group_writes: _Paths = None
    home: Annotated[str | None, _path] = None
    state_paths: _Paths = None
    state_variables: _Texts = None
    state_arguments: _Texts = None
    stateless_with: _Texts = None
    persistence: Annotated[str, _one_of("required", "usual", "optional")] = "usual"
    refused_mounts: _Paths = None
    volumes: _Paths = None
    postgres: Annotated[str | None, _one_of("resetsMode", "keepsMode")] = None
    memory_floor: Annotated[str | None, _memory] = None
    safe_probes: _Paths = None
    unsafe_probes: Annotated[list[UnsafeProbe] | None, lambda it: [*map(_unsafe_probe, it)]] = None
    host_guard: Annotated[str | None, _one_of("paperclip", "none")] = None
    listen_variable: _Text = None
    listen_default: _Text = None
    slow_start: _Flag = False
    single_instance: _Flag = False
    reads_variables: _Texts = None
    architectures: _Texts = None
    withdrawn: _Flag = False
    replacement: _Text = None
    writes: _UsedPaths = None
    needs: _UsedPaths = None
    config_paths: _Paths = None
    releases: Annotated[Sequence[Release], lambda it: [*map(_release, it)]] = ()


FACTS = fact_readers(ImageFacts)
_KEYS = {"repositories", "registries", "since", "before", "source", *FACTS}
_VERSION = lazy_pattern(r"v?(\d{1,9}(?:\.\d{1,9})+|\d{1,9}(?=$|-))")
_DIGEST = lazy_pattern(r"sha256:[0-9a-f]{64}")
_WILDCARD = lazy_pattern(r"[*?\[]")
_NOTHING_KNOWN = ImageFacts()


def _version(tag: str | None) -> tuple[int, ...] | None:
    match = _VERSION.match(tag or "")
    return tuple(map(int, match[1].split("."))) if match else None


class ImageEntry(NamedTuple):
    """One entry under `images`: the images and versions that it covers, and their facts."""

    repositories: list[str]
    registries: list[str]
    since: tuple[int, ...] | None
    before: tuple[int, ...] | None
    facts: dict[str, Any]

    def matches(self, image: ImageReference) -> bool:
        if self.registries and image.registry not in self.registries:
            return False
        # Leading folders are ignored along with the registry, as mirrors add their own.
        path = f"/{image.repository}"
        if not any(_ends_in(path, pattern) for pattern in self.repositories):
            return False
        # `2` is the newest 2.x. `latest`, a channel or a digest is the newest of all.
        version = (*(_version(image.tag) or ()), inf)
        return version >= (self.since or ()) and (not self.before or version < self.before)


def _ends_in(path: str, pattern: str) -> bool:
    if _WILDCARD.search(pattern):
        return fnmatchcase(path, f"*/{pattern}")
    return path.endswith(f"/{pattern}")  # Compiling every pattern would slow the start.


def read_image_entry(entry: Field) -> ImageEntry:
    only_keys(entry, _KEYS)
    required_text(entry["source"])
    repositories = [_repository(each) for each in entry["repositories"]]
    if not repositories:
        raise Unreadable(entry["repositories"], "a list with at least one repository")
    facts = read_facts(entry, FACTS)
    since, before = _bound(entry["since"]), _bound(entry["before"])
    return ImageEntry(repositories, entry["registries"].texts(), since, before, facts)


def built_in_images() -> list[ImageEntry]:
    """Returns the entries of the pack's own `images.yaml`."""
    return built_in("images.yaml", "images", read_image_entry)


def _repository(field: Field) -> str:
    image = parse_image(required_text(field))
    if image.tag or image.digest:
        raise Unreadable(field, "a repository alone: put versions in `since` and `before`")
    return image.repository


def _bound(field: Field) -> tuple[int, ...] | None:
    version = _version(field.value) if isinstance(field.value, str) else None
    if field and version is None:
        raise Unreadable(field, 'a version in quotes, such as "1.2"')
    return version


class ImageCatalogue:
    """Looks up the facts about an image. Later entries override earlier ones, fact by fact.

    Only `releases` add up, with the later ones first.
    """

    def __init__(self, entries: Sequence[ImageEntry]) -> None:
        self._entries = entries
        self._known: dict[ImageReference, ImageFacts] = {}
        # Most images are in no entry, and the first part of their repository shows that.
        self._by_owner: dict[str | None, set[int]] = {None: set()}
        for position, entry in enumerate(entries):
            for pattern in entry.repositories:
                owner = pattern.partition("/")[0]
                key = None if _WILDCARD.search(owner) else owner
                self._by_owner.setdefault(key, set()).add(position)

    def facts(self, image: ImageReference) -> ImageFacts:
        if (known := self._known.get(image)) is None:
            owners = (None, *image.repository.split("/"))
            merged: dict[str, Any] = {}
            for position in sorted({it for each in owners for it in self._by_owner.get(each, ())}):
                if (entry := self._entries[position]).matches(image):
                    earlier = merged.get("releases", ())
                    merged |= entry.facts
                    if "releases" in entry.facts:
                        merged["releases"] = [*entry.facts["releases"], *earlier]
            known = self._known[image] = ImageFacts(**merged) if merged else _NOTHING_KNOWN
        return known
