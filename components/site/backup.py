"""The settings of backups."""

from typing import Annotated

from pydantic import Field, field_validator

from ..bucket import Bucket, BucketName
from ..core.image_names import ImageName
from ..core.outputs import TextInput, TextResult, concat, derive
from ..core.problems import InvalidSetting, refuse
from ..core.scalars import Image, TextPattern
from ..core.settings import OrOutput, Settings
from ..default_images import DEFAULT_IMAGES
from ..scheduling import PodOptions, Resources
from ..secret_references import IssuedSecret
from ..service_account import ServiceAccountSettings
from ..volume_settings import VolumeSettings
from .cron import Schedule

REPOSITORY_MOUNT = "/repository"
"""Where the backup pods mount the claim of `backup.volume`."""
BUCKET_KEYS = (
    "bucket",
    "prefix",
    "endpoint",
    "region",
    "accessKeyId",
    "secretAccessKey",
    "serviceAccount",
)
"""The settings that only backups in a bucket have."""

PathPattern = Annotated[
    str,
    TextPattern(r"[^/!\r\n][^\r\n]*", "a path from a volume's root, such as workspaces/*/target"),
]


class Retention(Settings):
    """How long restore points are kept before they are pruned."""

    days: int = Field(default=14, ge=1, le=36500)
    """Every restore point is kept for this many days."""
    weeks: int = Field(default=8, ge=0, le=5200)
    """The last restore point of each week is kept for this many weeks."""
    months: int = Field(default=6, ge=0, le=1200)
    """The last restore point of each month is kept for this many months."""


class BackupSettings(PodOptions, Bucket):
    """Where and when each application is backed up with restic: in a `bucket` or on a `volume`."""

    bucket: OrOutput[BucketName] | None = None  # type: ignore[assignment]
    """The name of the bucket, which must exist already. It is required unless `volume` is set."""
    volume: VolumeSettings | None = None
    """Keeps each application's backups on a protected claim, `<application>-backup`, instead of in
    a bucket. They can undo a bad upgrade or a mistake, but they do not survive the loss of the
    cluster, or of the disk that holds the claim."""
    password: IssuedSecret
    """The password that encrypts the backups. Keep a copy outside the cluster: nothing can be
    restored without it. In an existing Secret it is read from the key `RESTIC_PASSWORD`."""
    service_account: ServiceAccountSettings | None = None
    """Runs the backup and restore pods as the ServiceAccount `<application>-backup`, whose cloud
    role can stand in for the static keys."""
    schedule: Schedule = "17 3 * * *"
    """When a backup starts, as a cron schedule in UTC."""
    keep: Retention = Retention()
    """How long restore points are kept."""
    exclude: tuple[PathPattern, ...] = ()
    """More paths to leave out, from each volume's root, with `*` and `**`. A restore leaves them
    as they are."""
    timeout_minutes: int = Field(default=240, ge=1, le=10080)
    """How long a backup or a restore may take before it is stopped as failed."""
    image: OrOutput[Image] = DEFAULT_IMAGES["restic"]
    """The image of restic, 0.18 or newer."""
    postgres_image: OrOutput[Image] | None = None
    """The image that `pg_dump` runs in, which must be of the database's major version. Defaults to
    the database's image, and is required for an external database."""
    resources: Resources = Resources.of(("100m", "256Mi"), (None, "1Gi"))
    """The CPU and memory of the backup pods. restic needs more memory as the number of files
    grows."""

    def _check_access(self) -> None:
        if self.volume:
            cause = "is for a bucket, and these backups are on a volume: remove this or `volume`"
            given = {key for key, value in self.as_given().items() if value is not None}
            refuse(InvalidSetting((key,), cause) for key in BUCKET_KEYS if key in given)
            return
        if not self.bucket:
            raise ValueError("set bucket, or set volume to keep the backups in the cluster")
        super()._check_access()
        if not (self.credentials or self.service_account):
            raise ValueError("set accessKeyId and secretAccessKey, or a serviceAccount with a role")

    @field_validator("image")
    @classmethod
    def _restic_can_restore(cls, image: TextInput) -> TextInput:
        if ImageName.of(image).is_older(("restic",), (0, 17)):
            raise ValueError("this restic lacks `restore --delete`: use 0.18 or newer")
        return image

    def repository(self, application: str) -> TextResult:
        """Returns the application's restic repository. Each has its own, so pruning locks no
        other."""
        if self.volume:
            # A folder of its own keeps the repository apart from the file system's lost+found.
            return f"{REPOSITORY_MOUNT}/{application}"
        parts = [concat("s3:", self.url), self.bucket, self.prefix, application]
        return derive("/".join, [*filter(None, parts)])
