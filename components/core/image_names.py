"""Reads what program and version an image holds from its name. An unfamiliar name says nothing."""

import re
from typing import NamedTuple

from .outputs import TextInput, if_plain

_POSTGRES_NAMES = ("postgres", "postgresql", "postgis")
_HUB = re.compile(
    r"(?:(?:index\.|registry-1\.)?docker\.io|mirror\.gcr\.io|public\.ecr\.aws/docker)/"
)
_OFFICIAL = ("postgres", "library/postgres", "postgis/postgis", "pgvector/pgvector")
_OFFICIAL_TAG = re.compile(r"(?:^|-)(?:alpine[\d.]*|bullseye|bookworm|trixie)$")
_BITNAMI = re.compile(r"(?:^|/)bitnami(?:legacy|secure)?/postgresql$")
_BITNAMI_TAG = re.compile(r"-debian-\d+-r\d+$")


class ImageName(NamedTuple):
    """An image reference without its digest."""

    repository: str
    """The repository, including its registry."""
    tag: str

    @classmethod
    def of(cls, image: TextInput | None) -> "ImageName":
        """Parses an image reference. None and an Output give an empty name, which says nothing."""
        folders, slash, last = if_plain(image).partition("@")[0].rpartition("/")
        name, _, tag = last.partition(":")
        return cls(f"{folders}{slash}{name}", tag)

    @property
    def name(self) -> str:
        """The last part of the repository, which a mirror usually keeps."""
        return self.repository.rpartition("/")[2]

    def is_older(self, names: tuple[str, ...], version: tuple[int, int]) -> bool:
        """Returns whether the image has one of these names, and a tag from before this version."""
        found = re.match(r"v?(\d{1,9})\.(\d{1,9})", self.tag) if self.name in names else None
        return bool(found and (int(found[1]), int(found[2])) < version)

    @property
    def postgres_major(self) -> int | None:
        """PostgreSQL's major version, from a tag as in `postgres:17.6` or `pgvector:0.8.0-pg17`."""
        found = re.search(r"(?:^|-)pg(\d\d)(?!\d)", self.tag)
        if not found and self.name in _POSTGRES_NAMES:
            found = re.match(r"(9|[1-3]\d)(?!\d)", self.tag)
        return int(found[1]) if found else None

    @property
    def postgres_flavour(self) -> str | None:
        """`official` or `bitnami`, if the name shows whose variables and folders the image uses."""
        if _BITNAMI.search(self.repository) or _BITNAMI_TAG.search(self.tag):
            return "bitnami"
        hub = _HUB.match(self.repository)
        is_known = self.repository[hub.end() if hub else 0 :] in _OFFICIAL
        is_mirrored = self.name == "postgres" and _OFFICIAL_TAG.search(self.tag)
        return "official" if is_known or is_mirrored else None
