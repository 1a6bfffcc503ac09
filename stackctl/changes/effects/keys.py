"""Keys and passwords: where each comes from, and which of them can never be had again."""

import base64
import json
from collections.abc import Iterator

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.fields import Field
from agent_stack.policies.kube.pods.contents import contents
from agent_stack.policies.kube.pods.process import Process
from agent_stack.policies.kube.resources import Resource

from ..edits import Edit, secret_name
from ..impact import Effect, Impact, listing

_GENERATED = "generated"


def lasting_keys(edit: Edit) -> Iterator[Effect]:
    old, new = edit.old, edit.new
    if not old:
        return
    before, after = _sources(old), _sources(new) if new else {}
    stays = new and not edit.destroys and secret_name(new) == secret_name(old)
    lost = {key for key in lasting(old) if not stays or after.get(key) != before[key]}
    if new and not _is_written_once(new) and edit.touches("spec"):
        lost |= lasting(old)
    lost |= {key for key, it in after.items() if _is_random(it) and before.get(key, it) != it}
    if lost:
        yield Effect(
            Impact.DATA_LOSS,
            f"The value of {listing(lost)} may be dropped or made anew, and whatever was locked"
            " or signed with the old one is then out of reach.",
        )
    elif new and _is_written_once(new) and (added := after.keys() - before.keys()):
        yield Effect(
            Impact.NONE, f"Its Secret is written once, so it will not get {listing(added)}."
        )


def lasting(external: Resource) -> set[str]:
    """The keys whose present value a new Secret might not get."""
    sources = _sources(external)
    return {key for key, it in sources.items() if _is_written_once(external) or _is_random(it)}


def secret_origin(process: Process, name: str, key: str) -> str:
    """A text that stays the same for as long as the key's value does. It may be that value."""
    for maker in contents(kinds.SECRET, name, process.workload.namespace, process.index).makers:
        if maker.qualified_kind == kinds.EXTERNAL_SECRET:
            sources = _sources(maker)
            template = maker["spec"]["target"]["template"]["data"][key].text()
            used = {k: it for k, it in sources.items() if (k in template if template else k == key)}
            return as_text([template, used or sources])
        if maker.qualified_kind == kinds.SECRET:
            return maker["stringData"][key].text() or _decoded(maker["data"][key].text())
        return as_text(maker["spec"]["encryptedData"][key].value)
    return as_text([process.workload.namespace, name, key])


def is_generated(external: Resource, key: str) -> bool:
    return _is_random(_sources(external).get(key, ""))


def _sources(external: Resource) -> dict[str, str]:
    """Each key with where it is from. Keys that arrive together go under one name."""
    spec = external["spec"]
    store = spec["secretStoreRef"]["name"].value
    sources = {}
    for entry in spec["data"]:
        remote = [entry["remoteRef"][it].value for it in ("key", "property", "version")]
        sources[entry["secretKey"].text()] = as_text([store, remote])
    for entry in spec["dataFrom"]:
        if entry["sourceRef"]["generatorRef"]:
            sources[_generated_key(entry)] = f"{_GENERATED} for {secret_name(external)}"
        else:
            sources[entry["extract"]["key"].text("its keys")] = as_text([store, entry.value])
    return sources


def _generated_key(entry: Field) -> str:
    renamed = [rule["regexp"]["target"].text() for rule in entry["rewrite"]]
    return (renamed and renamed[-1]) or "password"


def _is_random(source: str) -> bool:
    return source.startswith(_GENERATED)


def _is_written_once(external: Resource) -> bool:
    spec = external["spec"]
    return spec["refreshPolicy"].text() == "CreatedOnce" or spec["target"]["immutable"].flag()


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode()
    except ValueError:
        return text


def as_text(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str)
