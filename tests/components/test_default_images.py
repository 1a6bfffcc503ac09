"""Every default image comes from components/default_images.yaml."""

import ast
import re

import pytest
from pydantic import TypeAdapter

from agent_stack.components.core.image_names import ImageName
from agent_stack.components.core.scalars import Image
from agent_stack.components.default_images import DEFAULT_IMAGES
from agent_stack.components.shell.component import AGENT_IMAGES_TAG
from agent_stack.policies.kube.releases import is_older
from tests.support.stacks import ROOT, render_minimal

# A name with a tag or a digest, or the start of one in an f-string.
IMAGE = re.compile(
    r"(?:[-a-z0-9.]+/)+[-a-z0-9._]+[:@][-\w.:@]*"
    r"|[a-z][-a-z0-9]*:(?:v?\d+\.\d[-\w.]*|\d\d?(?:-\w+)?|latest)"
    r"|(?:ghcr|docker|quay|gcr)\.io/\S*"
)


def images_in(source):
    texts = (it.value for it in ast.walk(ast.parse(source)) if isinstance(it, ast.Constant))
    return [it for it in texts if isinstance(it, str) and IMAGE.fullmatch(it)]


def test_no_component_names_an_image_in_its_code():
    files = [ROOT / "__main__.py", *(ROOT / "components").rglob("*.py")]
    assert [(file.name, it) for file in files for it in images_in(file.read_text())] == []


@pytest.mark.parametrize("text", [*DEFAULT_IMAGES.values(), "busybox:1.37", "ghcr.io/a/{b}:{c}"])
def test_an_image_in_the_code_would_be_noticed(text):
    assert images_in(f"image = f'{text}'")


@pytest.mark.parametrize("key", DEFAULT_IMAGES)
def test_a_default_is_a_valid_image_whose_tag_sorts_unless_upstream_has_only_commits(key):
    image = TypeAdapter(Image).validate_python(DEFAULT_IMAGES[key])
    name = ImageName.of(image)
    if "/derio-net/" in image:
        assert name.tag == AGENT_IMAGES_TAG
    else:
        assert is_older(f"{name.repository}:0.0.0", image)


def test_a_mirror_keeps_the_tag_and_the_digest():
    cluster = {"context": "a", "imageRegistry": "registry.example.test:5000/all"}
    rendered = render_minimal(paperclip={}, cluster=cluster)
    image = rendered.container("Deployment/paperclip", "paperclip")["image"]
    assert image == DEFAULT_IMAGES["paperclip"].replace("ghcr.io", cluster["imageRegistry"])
    assert re.search(r":[\d.]+@sha256:", image)
