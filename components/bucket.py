"""The settings of a bucket in S3 or a compatible store."""

from typing import Annotated, Self

from pydantic import model_validator

from .core.manifests import present
from .core.outputs import TextResult, concat, derive
from .core.problems import InvalidSetting, refuse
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
    """A bucket in S3 or a compatible store, and the credentials for it."""

    bucket: OrOutput[BucketName]
    """The name of the bucket, which must exist already."""
    prefix: OrOutput[Prefix] | None = None
    """The folder in the bucket to use. Defaults to the bucket's root."""
    endpoint: OrOutput[Url] | None = None
    """The URL of the store, if it is not AWS."""
    region: OrOutput[Region] = "us-east-1"
    """The bucket's region. Cloudflare R2 takes `auto`."""
    access_key_id: IssuedSecret | None = None
    """The access key id for the bucket. It is required unless a `serviceAccount` has a role for the
    bucket. In an existing Secret it is read from the key `AWS_ACCESS_KEY_ID`."""
    secret_access_key: IssuedSecret | None = None
    """The secret access key for the bucket. In an existing Secret it is read from the key
    `AWS_SECRET_ACCESS_KEY`."""

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        self._check_access()
        return self

    def _check_access(self) -> None:
        """Raises unless both keys are set, or neither. A subclass may have more to check."""
        if len(self.credentials) == 1:
            missing = "secretAccessKey" if self.access_key_id else "accessKeyId"
            refuse([InvalidSetting((missing,), "required, but not set")])

    @property
    def url(self) -> TextResult:
        """The store's URL: the endpoint, or else AWS's for the region."""
        if self.endpoint:
            return derive(str.rstrip, self.endpoint, "/")
        return concat("https://s3.", self.region, ".amazonaws.com")

    @property
    def credentials(self) -> dict[str, IssuedSecret]:
        """The static keys, if any, by the names of the variables that S3 clients read."""
        return present(
            AWS_ACCESS_KEY_ID=self.access_key_id, AWS_SECRET_ACCESS_KEY=self.secret_access_key
        )
