"""The patterns in renovate.json, applied in the way that Renovate's regex manager applies them."""

import json
import re

import pytest

from agent_stack.components.default_images import DEFAULT_IMAGES
from stackctl.init.files import renovate_files
from tests.support.stacks import ROOT

CONFIG = json.loads((ROOT / "renovate.json").read_text())
DIGEST = f"sha256:{'1' * 64}"
STACK = "config:\n  agent-stack:paperclip:\n    "


def matches(patterns, text):
    return any(re.search(it[1:-1], text) for it in patterns)


def found(text, path="Pulumi.desk.yaml"):
    """Returns the name, version and digest of each image that Renovate would update."""
    images = []
    for manager in CONFIG["customManagers"]:
        texts = [text] if matches(manager["managerFilePatterns"], path) else []
        for pattern in manager["matchStrings"]:
            hits = [it for each in texts for it in re.finditer(pattern.replace("?<", "?P<"), each)]
            texts = [it[0] for it in hits]
        images += [it.group("depName", "currentValue", "currentDigest") for it in hits]
    return images


@pytest.mark.parametrize(
    "line",
    [
        "image: %s",
        "image: %s\n",
        'image: "%s"\n',
        "'image': '%s'\n",
        "image: %s # Pinned.\n",
        "image: %s\r\n",
        "image:\n      %s\n",
        "# image: acme/wiki:0.9\n    image: %s\n",
        "database: {image: %s, name: desk}\n",
        "database: {exporterImage: %s}\n",
        "postgresImage: %s\n",
        "installImage: %s\n",
    ],
)
@pytest.mark.parametrize(
    ("name", "version", "digest"),
    [("postgres", "17", None), ("registry.example.test:5000/a/b", "v1.2.3-slim", DIGEST)],
)
def test_an_image_is_found_however_it_is_written(line, name, version, digest):
    image = f"{name}:{version}@{digest}" if digest else f"{name}:{version}"
    assert found(STACK + line % image) == [(name, version, digest)]


@pytest.mark.parametrize(
    "line",
    [
        "image: ghcr.io/paperclipai/paperclip:sha-d554c47",
        "image: ghcr.io/derio-net/ruflo-server:864f1e37347e8cc51bf6cb299c6febead56b1564",
        "image: acme/wiki:1234567",
        "image: acme/wiki:latest",
        f"image: acme/wiki@{DIGEST}",
        "image: registry.example.test:5000/wiki",
        "imageRegistry: registry.example.test:5000",
        "# image: acme/wiki:1.0",
        "signUp: closed # image: acme/wiki:1.0",
    ],
)
def test_commits_channels_registries_and_comments_are_left_alone(line):
    assert found(f"{STACK}{line}\n") == []


@pytest.mark.parametrize(
    ("start", "count"),
    [
        ("config:\n  agent-stack:backup:", 1),
        ("config:\n  my-project:ruflo:", 1),
        ("config:\n  paperclip:", 1),
        ("services:\n  paperclip:", 0),
        ("config:\n  backup:", 0),
    ],
)
def test_a_file_of_any_name_is_read_if_it_holds_a_stacks_settings(start, count):
    assert len(found(f"{start}\n    image: acme/wiki:1.0\n", "teams/shared.yml")) == count


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_default_image_is_found_unless_it_is_tagged_by_commit(line_end):
    path = "components/default_images.yaml"
    images = found((ROOT / path).read_text().replace("\n", line_end), path)
    assert [f"{name}:{tag}@{digest}".removesuffix("@None") for name, tag, digest in images] == [
        it for it in DEFAULT_IMAGES.values() if "/derio-net/" not in it
    ]


@pytest.mark.parametrize(
    ("name", "is_held"),
    [
        ("postgres", True),
        ("registry.example.test/library/postgres", True),
        ("bitnami/postgresql", True),
        ("postgis/postgis", True),
        ("quay.io/prometheuscommunity/postgres-exporter", False),
        ("ghcr.io/paperclipai/paperclip", False),
    ],
)
def test_a_major_version_is_held_back_only_for_postgresql(name, is_held):
    (rule,) = [it for it in CONFIG["packageRules"] if it.get("matchUpdateTypes") == ["major"]]
    assert (matches(rule["matchPackageNames"], name) and not rule["enabled"]) is is_held


def test_a_new_project_gets_this_configuration_and_a_second_init_still_compares_it(tmp_path):
    (tmp_path / "renovate.json").write_text("{}")
    assert renovate_files(tmp_path) == {"renovate.json": (ROOT / "renovate.json").read_bytes()}


@pytest.mark.parametrize("name", ["renovate.json5", ".github/renovate.json", ".renovaterc.json"])
def test_a_project_with_a_configuration_of_its_own_gets_none(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    assert renovate_files(tmp_path) == {}
