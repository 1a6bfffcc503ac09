"""The settings of a PersistentVolumeClaim, which the site's settings use too."""

from typing import Literal

from .core.scalars import KubernetesName, Size
from .core.settings import Settings


class VolumeSettings(Settings):
    """The size and the class of a PersistentVolumeClaim. What is left out keeps its default."""

    extends_default = True

    size: Size = "10Gi"
    """The claim's size. It can grow in place, and never shrink."""
    storage_class: KubernetesName | None = None
    """The claim's storage class, which cannot be changed later. Defaults to
    `cluster.storageClass`."""
    access_mode: Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"] = "ReadWriteOnce"
    """The claim's access mode, which cannot be changed later."""
