"""Reads `agent-stack-policy.yaml`, which configures both CrossGuard and `stackctl check`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from .kube import Field, Manifest, Unreadable
from .kube.data_files import built_in
from .kube.image_facts import ImageCatalogue, ImageEntry, built_in_images, read_image_entry
from .kube.kind_facts import KindCatalogue, KindEntry, read_kind_entry
from .kube.strict import choice, only_keys, required_text

CONFIG_NAME = "agent-stack-policy.yaml"
CONFIG_VARIABLE = "AGENT_STACK_POLICY"
LEVELS = ("error", "warning", "off")
MAX_BYTES = 1_000_000
MAX_DEPTH = 50
_KEYS = ("rules", "images", "kinds", "existing", "defaultNamespace")
_KIND_FILES = ("kinds.yaml", "references.yaml")

T = TypeVar("T")


class ConfigError(Exception):
    """The config file is wrong. The message names the file, each wrong place and its cause."""


class Config:
    """The settings of a check: rule levels, facts on images and kinds, and objects elsewhere."""

    def __init__(
        self,
        levels: Mapping[str, str] | None = None,
        images: Sequence[ImageEntry] = (),
        existing: Sequence[Manifest] = (),
        default_namespace: str = "default",
        kinds: Sequence[KindEntry] = (),
    ) -> None:
        self.levels = levels or {}
        self.existing = existing
        self.default_namespace = default_namespace
        self.is_for_pulumi = False
        self._extra_images = images
        self._extra_kinds = kinds

    def for_pulumi(self) -> "Config":
        """Returns a copy for objects that Pulumi deploys, which turns on the rules about Pulumi."""
        config = Config(
            self.levels,
            self._extra_images,
            self.existing,
            self.default_namespace,
            self._extra_kinds,
        )
        config.is_for_pulumi = True
        return config

    @cached_property
    def images(self) -> ImageCatalogue:
        return ImageCatalogue([*built_in_images(), *self._extra_images])

    @cached_property
    def kinds(self) -> KindCatalogue:
        entries = [it for file in _KIND_FILES for it in built_in(file, "kinds", read_kind_entry)]
        return KindCatalogue([*entries, *self._extra_kinds])


def find_config(folder: Path) -> Path | None:
    """Returns the file that the environment names, or the nearest one within the repository."""
    if named := os.environ.get(CONFIG_VARIABLE):
        return folder / named
    for candidate in (folder, *folder.parents):
        if (candidate / CONFIG_NAME).exists():
            return candidate / CONFIG_NAME
        if (candidate / ".git").exists():
            break
    return None


def load_config(path: str | Path | None = None) -> Config:
    """Reads `path`, or else the nearest config file. With neither, it returns the defaults."""
    path = Path(path) if path else find_config(Path.cwd())
    if path is None:
        return Config()
    document = _read_yaml(path)
    top = Field(document, (), document)
    errors: list[str] = []

    def each(read: Callable[[Field], T], fields: Iterable[Field]) -> list[T]:
        results = []
        try:
            for field in fields:
                try:
                    results.append(read(field))
                except Unreadable as error:
                    errors.append(f"{path}: {error}")
        except Unreadable as error:
            errors.append(f"{path}: {error}")
        return results

    each(lambda it: only_keys(it, _KEYS), [top])
    levels = dict(each(_level, _entries(top["rules"])))
    images = each(read_image_entry, top["images"])
    kinds = each(read_kind_entry, top["kinds"])
    existing = each(_existing, top["existing"])
    namespace = each(lambda it: it.text("default"), [top["defaultNamespace"]])
    if errors:
        raise ConfigError("\n".join(errors))
    return Config(levels, images, existing, namespace[0], kinds)


def _entries(field: Field) -> Iterable[Field]:
    for key in field.mapping():
        yield field[str(key)]


def _level(field: Field) -> tuple[str, str]:
    from .rules import RULES  # A custom rule may import this module, so it cannot be at the top.

    rule = str(field.path[-1])
    only_keys(Field({rule: None}, field.path[:-1], field.manifest), RULES, "rule")
    # YAML reads a bare `off` as false.
    return rule, "off" if field.value is False else choice(field, LEVELS)


def _existing(field: Field) -> Manifest:
    for required in (field["apiVersion"], field["kind"], field["metadata"]["name"]):
        required_text(required)
    return field.mapping()


def _read_yaml(path: Path) -> Manifest:
    import yaml  # Most checks have no config file.

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path}: larger than {MAX_BYTES:,} bytes")
        content = path.read_bytes()
        _refuse_unsafe_yaml(path, yaml.parse(content, loader))
        document = yaml.load(content, loader)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(document, dict | None):
        raise ConfigError(f"{path}: expected a mapping with rules, images or existing")
    return document or {}


def _refuse_unsafe_yaml(path: Path, events: Iterable[Any]) -> None:
    """Refuses a repeated key, which loses a setting, and aliases and deep nesting, which hang."""
    open_nodes: list[list[str | None] | None] = []  # Each open mapping's keys and values so far.
    for event in events:
        name, where = type(event).__name__, f"{path}:{event.start_mark.line + 1}"
        if name == "AliasEvent":
            raise ConfigError(f"{where}: aliases are not supported here; write the value out")
        if name in ("MappingEndEvent", "SequenceEndEvent"):
            open_nodes.pop()
        elif open_nodes and (seen := open_nodes[-1]) is not None:
            text = getattr(event, "value", None)
            if len(seen) % 2 == 0 and text in seen[::2]:
                raise ConfigError(f"{where}: {text} is set twice")
            seen.append(text)
        if name in ("MappingStartEvent", "SequenceStartEvent"):
            open_nodes.append([] if name == "MappingStartEvent" else None)
            if len(open_nodes) > MAX_DEPTH:
                raise ConfigError(f"{where}: nested more than {MAX_DEPTH} levels deep")
