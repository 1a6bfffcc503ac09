"""A PersistentVolumeClaim that Pulumi will not delete."""

from typing import Literal

import pulumi

from .component import Component, holds_data
from .core.manifests import SKIP_AWAIT, manifest, present
from .core.scalars import KubernetesName, Size
from .core.settings import Settings
from .site import Site


class VolumeSettings(Settings):
    extends_default = True

    size: Size = "10Gi"
    """It can grow in place, and never shrink."""
    storage_class: KubernetesName | None = None
    """Defaults to `cluster.storageClass`. Fixed once the claim exists."""
    access_mode: Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"] = "ReadWriteOnce"
    """Fixed once the claim exists."""


class Volume(Component):
    def __init__(
        self,
        name: str,
        settings: VolumeSettings,
        *,
        namespace: str,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("Volume", name, site, opts)
        spec = present(
            accessModes=[settings.access_mode],
            storageClassName=settings.storage_class or self.site.storage_class,
            resources={"requests": {"storage": settings.size}},
        )
        # Some classes bind only once a pod needs the claim, so the pod's wait covers both.
        self.claim = self.declare(
            manifest(
                "v1", "PersistentVolumeClaim", name, namespace, annotations=SKIP_AWAIT, spec=spec
            ),
            opts=holds_data(),
        )
        self.claim_name = name
        self.exclusive = "ReadWriteMany" not in self.claim.manifest["spec"].get("accessModes", ())
        self.claim_name_output = self.once_deployed(name)
        self.register_outputs({"claimName": name})
