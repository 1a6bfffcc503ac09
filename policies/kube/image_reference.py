"""Splits an image reference the way a container runtime does."""

from functools import lru_cache
from typing import NamedTuple

DOCKER_HUB = "docker.io"


class ImageReference(NamedTuple):
    """The parts of an image's name, with Docker Hub's defaults filled in."""

    registry: str
    repository: str
    tag: str | None
    digest: str | None


@lru_cache(maxsize=4096)
def parse_image(text: str) -> ImageReference:
    name, _, digest = text.partition("@")
    registry, slash, rest = name.partition("/")
    if not (slash and ("." in registry or ":" in registry or registry == "localhost")):
        registry, rest = DOCKER_HUB, name
    if registry in ("index.docker.io", "registry-1.docker.io"):
        registry = DOCKER_HUB
    repository, _, tag = rest.partition(":")
    if registry == DOCKER_HUB and "/" not in repository:
        repository = f"library/{repository}"
    return ImageReference(registry, repository, tag or None, digest or None)
