"""Paperclip's uploads in S3, in place of its volume."""

from ..bucket import Bucket
from ..core.manifests import present
from ..core.outputs import TextInput


class UploadStorage(Bucket):
    """The bucket for Paperclip's uploads. Agents can read its credentials, so use ones that open
    nothing else."""

    path_style: bool | None = None
    """Whether the bucket's name goes in the path and not in the host. Defaults to true with an
    endpoint."""

    def variables(self) -> dict[str, TextInput]:
        """Returns the variables that tell Paperclip to use the bucket."""
        path_style = bool(self.endpoint) if self.path_style is None else self.path_style
        return present(
            PAPERCLIP_STORAGE_PROVIDER="s3",
            PAPERCLIP_STORAGE_S3_BUCKET=self.bucket,
            PAPERCLIP_STORAGE_S3_PREFIX=self.prefix,
            PAPERCLIP_STORAGE_S3_ENDPOINT=self.endpoint,
            PAPERCLIP_STORAGE_S3_REGION=self.region,
            PAPERCLIP_STORAGE_S3_FORCE_PATH_STYLE=str(path_style).lower(),
        )
