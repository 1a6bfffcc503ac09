"""A place in S3 or a compatible store, and the keys that open it."""

from typing import Annotated

from .core.outputs import (
    TextResult,
    concat,
    derive,
)
from .core.scalars import TextPattern, Url
from .core.settings import OrOutput, Settings
from .secret_references import IssuedSecret

_FOLDER = r"[A-Za-z0-9_][-A-Za-z0-9._]*"

BucketName = Annotated[
    str,
    TextPattern(r"[a-z0-9][-a-z0-9.]{1,61}[a-z0-9]", "a bucket's name, with no s3:// or folder"),
]
Prefix = Annotated[
    str, TextPattern(rf"{_FOLDER}(?:/{_FOLDER})*", "a folder, with no / at either end")
]
Region = Annotated[str, TextPattern(r"[-a-z0-9]{1,64}", "a region, such as eu-west-1")]


class Bucket(Settings):
    bucket: OrOutput[BucketName]
    """It must exist already."""
    prefix: OrOutput[Prefix] | None = None
    """A folder in the bucket."""
    endpoint: OrOutput[Url] | None = None
    """For a store other than AWS."""
    region: OrOutput[Region] = "us-east-1"
    """Cloudflare R2 takes `auto`."""
    access_key_id: IssuedSecret
    """Its usual key is `AWS_ACCESS_KEY_ID`."""
    secret_access_key: IssuedSecret
    """Its usual key is `AWS_SECRET_ACCESS_KEY`."""

    @property
    def url(self) -> TextResult:
        """The store's address."""
        if self.endpoint:
            return derive(str.rstrip, self.endpoint, "/")
        return concat("https://s3.", self.region, ".amazonaws.com")

    @property
    def credentials(self) -> dict[str, IssuedSecret]:
        """By the variables that S3 clients read."""
        return {
            "AWS_ACCESS_KEY_ID": self.access_key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret_access_key,
        }
