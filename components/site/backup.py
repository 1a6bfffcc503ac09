"""The settings of backups."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from ..bucket import Bucket
from ..core.image_names import ImageName
from ..core.outputs import TextInput, TextResult, concat, derive
from ..core.scalars import Image, TextPattern
from ..core.settings import OrOutput, Settings
from ..default_images import DEFAULT_IMAGES
from ..scheduling import PodOptions, Resources
from ..secret_references import IssuedSecret
from ..service_account import ServiceAccountSettings
from .cron import Schedule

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
    """Where and when each application is backed up with restic."""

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

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if not (self.credentials or self.service_account):
            raise ValueError("set accessKeyId and secretAccessKey, or a serviceAccount with a role")
        return self

    @field_validator("image")
    @classmethod
    def _restic_can_restore(cls, image: TextInput) -> TextInput:
        if ImageName.of(image).is_older(("restic",), (0, 17)):
            raise ValueError("this restic lacks `restore --delete`: use 0.18 or newer")
        return image

    def repository(self, application: str) -> TextResult:
        """Returns the application's restic repository. Each has its own, so pruning locks no
        other."""
        parts = [concat("s3:", self.url), self.bucket, self.prefix, application]
        return derive("/".join, [*filter(None, parts)])
