"""A PersistentVolumeClaim that Pulumi will not delete."""

import pulumi

from .component import Component, holds_data
from .core.manifests import SKIP_AWAIT, manifest, present
from .site import Site
from .volume_settings import VolumeSettings

__all__ = ["Volume", "VolumeSettings"]


class Volume(Component):
    """A PersistentVolumeClaim that Pulumi refuses to delete or replace.

    Example:
        pages = Volume("wiki-pages", VolumeSettings(size="1Gi"), namespace="wiki")
        pulumi.export("claim", pages.claim_name_output)
    """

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
        """Whether only one node can attach the claim, as patched."""
        self.claim_name_output = self.once_deployed(name)
        self.register_outputs({"claimName": name})
