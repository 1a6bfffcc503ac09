"""Merges a user's partial manifests into objects before Pulumi sees them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from pulumi import Output

from .manifests import Manifest, target_of
from .outputs import derive
from .problems import InvalidSetting, KeyPath, SettingsError, raise_if_any, suggest
from .scalars import TextPattern
from .validation import SINGLE, malformed_fields, shape_of

PatchTarget = Annotated[
    str, TextPattern(r"[A-Za-z0-9]+/[-a-z0-9.]+", "Kind/name, such as Deployment/paperclip")
]

_DIRECTIVE = "$patch"
# One container can mount one volume twice, so mounts merge by path and not by name.
_LIST_KEYS = ("mountPath", "name")


class Patches:
    """Partial manifests, each merged into the object that its key names as `Kind/name`.

    Pass it as `Site(patches=...)`, and call `check()` once every component is declared.
    """

    def __init__(self, by_target: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        self._by_target = dict(by_target or {})
        self._seen: list[str] = []
        self._problems: list[InvalidSetting] = []
        self._is_cut_short = False

    def apply(self, original: Manifest) -> Manifest:
        """Returns the object with its patch merged in. A bad patch is left out until `check()`
        reports it."""
        target = target_of(original)
        self._seen.append(target)
        if target not in self._by_target:
            return original
        patch, path = self._by_target[target], ("patches", target)
        try:
            patched: Manifest = merge(original, patch, path)
            _check_identity(original, patched, path)
            # The components go on to read the patched object, and the API server would refuse it
            # only halfway through a first deploy.
            raise_if_any(
                InvalidSetting((*path, *_as_in_patch(place, patched, patch)), cause)
                for place, cause in malformed_fields(patched, original)
            )
        except SettingsError as error:
            self._problems += error.problems
            return original
        return patched

    @contextmanager
    def declaring(self) -> Iterator[None]:
        """Wraps the code that declares components, so that `check()` also reports its
        `SettingsError`.

        After any error, a patch is not reported as unused: its object may have been still to
        come.
        """
        try:
            yield
        except Exception as error:
            self._problems += error.problems if isinstance(error, SettingsError) else ()
            self._is_cut_short = True
            raise

    def check(self) -> None:
        """Raises `SettingsError` for each patch that was malformed or that named no object."""
        unused = [
            InvalidSetting(
                ("patches", target),
                f"no such object; {suggest(target, self._seen, listing='this stack has')}",
            )
            for target in self._by_target
            if target not in self._seen and not self._is_cut_short
        ]
        raise_if_any([*self._problems, *unused])


def merge(original: Any, patch: Any, path: KeyPath = ()) -> Any:
    """Returns the original with the patch merged in.

    Mappings merge by key, and lists of named items by name. Anything else is replaced. `null`
    removes a key, and `$patch: delete` removes a list's item.
    """
    if isinstance(original, Output):
        return derive(merge, original, patch, path) if shape_of(patch) != SINGLE else patch
    if original is not None and shape_of(original) != shape_of(patch):
        raise SettingsError([InvalidSetting(path, f"expected {shape_of(original)}")])
    if isinstance(patch, Mapping):
        if _DIRECTIVE in patch:
            cause = "only `$patch: delete` is supported, on a list item that exists"
            raise SettingsError([InvalidSetting((*path, _DIRECTIVE), cause)])
        merged = dict(original or {})
        for key, value in patch.items():
            if value is None:
                merged.pop(key, None)
            else:
                merged[key] = merge(merged.get(key), value, (*path, key))
        return merged
    if isinstance(patch, list):
        return _merge_list(list(original or ()), patch, path)
    return patch


def _merge_list(original: list[Any], patch: list[Any], path: KeyPath) -> list[Any]:
    key = _merge_key(original + patch)
    if key is None or not patch:
        if patch and (needed := _merge_key(original)):
            raise SettingsError([InvalidSetting(path, f"each item needs a {needed} to merge by")])
        return [merge(None, item, (*path, index)) for index, item in enumerate(patch)]
    merged = {item[key]: item for item in original}
    are_containers = original and path[-1:] in (("containers",), ("initContainers",))
    for index, item in enumerate(patch):
        if item.get(_DIRECTIVE) == "delete" and item[key] in merged:
            del merged[item[key]]
        elif are_containers and item[key] not in merged and "image" not in item:
            nearest = suggest(item[key], merged, listing="the pod has")
            cause = f"no such container, and a new one needs an image; {nearest}"
            raise SettingsError([InvalidSetting((*path, index, key), cause)])
        else:
            merged[item[key]] = merge(merged.get(item[key]), item, (*path, index))
    return list(merged.values())


def _as_in_patch(path: KeyPath, patched: Any, patch: Any) -> KeyPath:
    """Translates a path in the patched object into the path in the patch, where list indices
    differ."""
    if not path:
        return ()
    step, rest = path[0], path[1:]
    if isinstance(patch, Mapping) and isinstance(patched, Mapping) and step in patch:
        return (step, *_as_in_patch(rest, patched.get(step), patch[step]))
    if isinstance(patch, list) and isinstance(step, int):
        key = _merge_key(patched + patch)
        for index, item in enumerate(patch):
            if item[key] == patched[step][key] if key else index == step:
                return (index, *_as_in_patch(rest, patched[step], item))
    return path


def _merge_key(items: list[Any]) -> str | None:
    """Returns the field that identifies each of a list's items, or None if they have none."""
    for key in _LIST_KEYS if items else ():
        if all(isinstance(item, Mapping) and isinstance(item.get(key), str) for item in items):
            return key
    return None


def _check_identity(original: Manifest, patched: Manifest, path: KeyPath) -> None:
    """Refuses a patch that makes the object another one, or adds or removes a top-level field."""

    def identity(body: Manifest) -> tuple[Any, ...]:
        metadata = body.get("metadata", {})
        return body.get("apiVersion"), body.get("kind"), *map(metadata.get, ("name", "namespace"))

    if identity(original) != identity(patched):
        cause = "cannot change apiVersion, kind, name or namespace"
        raise SettingsError([InvalidSetting(path, cause)])
    if removed := [key for key in ("spec", "data") if key in original and key not in patched]:
        raise SettingsError([InvalidSetting(path, f"cannot remove {removed[0]}")])
    allowed = [*original, *(["imagePullSecrets"] if original["kind"] == "ServiceAccount" else [])]
    raise_if_any(
        InvalidSetting((*path, key), f"unknown key; {suggest(key, allowed, listing='valid keys')}")
        for key in patched
        if key not in allowed
    )
