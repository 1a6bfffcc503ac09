"""Tells from their names whether two images are the same, and which is the older release.

No registry is asked. What a name does not show comes from `releases` in the image facts.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .image_facts import ImageCatalogue, Release, built_in_images
from .image_reference import ImageReference, parse_image
from .lazy import lazy_pattern

_CHANNEL = lazy_pattern(
    "latest|stable|unstable|main|master|trunk|head|mainline|edge|nightly|daily|dev|devel|develop|"
    "development|testing|canary|next|beta|alpha|rc|preview|snapshot|release|lts|current|rolling|"
    "prod|production|staging|alpine|slim|debian|ubuntu|bullseye|bookworm|trixie|jammy|noble"
)
_BUILD = lazy_pattern(r"[vr]?\d.*|g?[0-9a-f]{7,}|(?:alpha|beta|rc)\d+")
# A long number with no dot may be a commit that happens to have no letter.
_VERSION = lazy_pattern(r"v?([0-9]{1,4}(?:\.[0-9]{1,9})*)(-.+)?")
_PRERELEASE = lazy_pattern(r"-(?:alpha|beta|rc|canary|nightly)(?![a-z])")
_FIRST_YEAR = 2000


class _Version(NamedTuple):
    numbers: tuple[int, ...]
    suffix: str


def is_floating(tag: str | None) -> bool:
    """Returns whether the tag names a channel, such as `latest`, and not one build."""
    parts = re.split("[-_]", (tag or "latest").lower())
    return any(map(_CHANNEL.fullmatch, parts)) and not any(map(_BUILD.fullmatch, parts))


def is_same_image(a: str, b: str, catalogue: ImageCatalogue | None = None) -> bool:
    """Returns whether two references name one image, perhaps by other tags or in a mirror.

    Digests decide if both are known. A floating tag may be another build in a mirror, so it is
    the same only as itself. Without a `catalogue`, the built-in image facts are used.
    """
    one, other = _resolved(a, b, catalogue)
    if one.digest and other.digest:
        return one.digest == other.digest
    if is_floating(one.tag):
        return one == other
    return one.tag == other.tag and _is_same_repository(one, other)


def is_older(a: str, b: str, catalogue: ImageCatalogue | None = None) -> bool | None:
    """Returns whether `a` is an older release than `b`, or None if the tags do not show that.

    An image is not older than itself. Without a `catalogue`, the built-in image facts are used.
    """
    if is_same_image(a, b, catalogue):
        return False
    one, other = _resolved(a, b, catalogue)
    first, second = _version(one), _version(other)
    if not (first and second):
        return None
    # A rebuild may count its own versions, but a version that starts with a year is upstream's.
    are_dated = min(first.numbers[0], second.numbers[0]) >= _FIRST_YEAR
    if not _is_same_repository(one, other, parts=1 if are_dated else 2):
        return None
    for mine, theirs in zip(first.numbers, second.numbers, strict=False):
        if mine != theirs:
            return mine < theirs
    if len(first.numbers) != len(second.numbers):
        return None  # `17` stands for the newest 17.x, whichever that is.
    if first.suffix == second.suffix:
        return False
    is_before_its_release = not (first.suffix and second.suffix) and _PRERELEASE.match(
        first.suffix or second.suffix
    )
    return bool(first.suffix) if is_before_its_release else None


def _resolved(
    a: str, b: str, catalogue: ImageCatalogue | None
) -> tuple[ImageReference, ImageReference]:
    """Returns both references, each with the version and the digest of its release, if known."""
    catalogue = catalogue or _built_in_catalogue()
    one, other = parse_image(a), parse_image(b)
    first, second = catalogue.facts(one).releases, catalogue.facts(other).releases
    if _is_same_repository(one, other):
        # The facts are not found under the name in a mirror that drops the owner.
        first, second = first or second, second or first
    return _as_released(one, first), _as_released(other, second)


@cache
def _built_in_catalogue() -> ImageCatalogue:
    return ImageCatalogue(built_in_images())


def _as_released(image: ImageReference, releases: Sequence[Release]) -> ImageReference:
    # A container runtime pulls by the digest, whatever the tag beside it says.
    by_digest = (it.version for it in releases if image.digest and it.digest == image.digest)
    by_tag = (it.version for it in releases if image.tag in it.tags)
    tag = next(by_digest, None) or next(by_tag, image.tag)
    digests = (it.digest for it in releases if it.version == tag and it.digest)
    return image._replace(tag=tag, digest=image.digest or next(digests, None))


def _is_same_repository(one: ImageReference, other: ImageReference, parts: int = 2) -> bool:
    """Compares the name and its owner, if both have one. A mirror adds folders in front."""
    ends = (it.repository.split("/")[::-1][:parts] for it in (one, other))
    return all(mine == theirs for mine, theirs in zip(*ends, strict=False))


def _version(image: ImageReference) -> _Version | None:
    match = _VERSION.fullmatch(image.tag or "")
    return _Version(tuple(map(int, match[1].split("."))), match[2] or "") if match else None
