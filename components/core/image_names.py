"""What an image's name and tag say about the program in it. A name that says nothing passes."""

import re
from typing import NamedTuple

_POSTGRES_NAMES = ("postgres", "postgresql", "postgis")


class ImageName(NamedTuple):
    repository: str
    """With its registry, so that a mirror keeps the last parts of the original's."""
    tag: str

    @classmethod
    def of(cls, image: str) -> "ImageName":
        folders, slash, last = image.partition("@")[0].rpartition("/")
        name, _, tag = last.partition(":")
        return cls(f"{folders}{slash}{name}", tag)

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]

    def is_older(self, names: tuple[str, ...], version: tuple[int, int]) -> bool:
        """Whether it is one of these programs, with a tag from before that version."""
        found = re.match(r"v?(\d{1,9})\.(\d{1,9})", self.tag) if self.name in names else None
        return bool(found and (int(found[1]), int(found[2])) < version)

    @property
    def postgres_major(self) -> int | None:
        """From `postgres:17.6`, and from an extension's tag, such as `pgvector:0.8.0-pg17`."""
        found = re.search(r"(?:^|-)pg(\d\d)(?!\d)", self.tag)
        if not found and self.name in _POSTGRES_NAMES:
            found = re.match(r"(9|[1-3]\d)(?!\d)", self.tag)
        return int(found[1]) if found else None

    @property
    def postgres_flavour(self) -> str | None:
        """Whose variables and folders it follows."""
        if "bitnami" in self.repository or re.search(r"-debian-\d+-r\d+$", self.tag):
            return "bitnami"
        return "official" if self.name in ("postgres", "postgis", "pgvector") else None
