"""The thin Pulumi layer: plain manifests in, typed and parented resources out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pulumi
import pulumi_kubernetes as k8s
from pydantic.alias_generators import to_snake

from ..site import Site
from .manifests import TYPED_GROUPS, Manifest
from .problems import Problem, SettingsError
from .rollout import follow_patch


@dataclass(frozen=True)
class Declared:
    """A Kubernetes object as patched, and the resource that manages it."""

    manifest: Manifest
    resource: pulumi.CustomResource

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])


class Component(pulumi.ComponentResource):
    """Its type is `agent-stack:index:<kind>`. Types and names make up URNs, which are stored."""

    def __init__(
        self, kind: str, name: str, site: Site | None, opts: pulumi.ResourceOptions | None
    ) -> None:
        super().__init__(f"agent-stack:index:{kind}", name, None, opts)
        self.site = site or Site()
        # The engine does not hand a component's dependencies down to its children.
        given = opts.depends_on if opts else None
        self._prerequisites = pulumi.ResourceOptions(depends_on=given)
        self.objects: list[Manifest] = []
        """What it and the components below it have declared so far, as patched."""
        parent = opts.parent if opts else None
        self._lineage: list[Component] = [self]
        if isinstance(parent, Component):
            self._lineage += parent._lineage

    def child_options(self, *needs: pulumi.Resource) -> pulumi.ResourceOptions:
        own = pulumi.ResourceOptions(parent=self, depends_on=list(needs))
        return pulumi.ResourceOptions.merge(self._prerequisites, own)

    def precede_children(self, resource: pulumi.Resource) -> None:
        """Every child declared from here on waits for this resource."""
        self._prerequisites = self._prerequisites.merge(
            pulumi.ResourceOptions(depends_on=[resource])
        )

    def declare(
        self,
        manifest: Manifest,
        *,
        needs: Sequence[pulumi.Resource] = (),
        after_patches: Callable[[Manifest], Manifest] = lambda patched: patched,
        opts: pulumi.ResourceOptions | None = None,
    ) -> Declared:
        if isinstance(manifest["metadata"].get("namespace"), pulumi.Output):
            # It also goes into host names and commands, where an Output would become gibberish.
            cause = "give the name as plain text, and the Namespace in depends_on"
            raise SettingsError([Problem((manifest["metadata"]["name"], "namespace"), cause)])
        patched = after_patches(follow_patch(manifest, self.site.patches.apply(manifest)))
        for component in self._lineage:
            component.objects.append(patched)
        options = pulumi.ResourceOptions.merge(self.child_options(*needs), opts)
        group = TYPED_GROUPS.get(patched["apiVersion"])
        resource_type = (
            getattr(getattr(k8s, group).v1, patched["kind"])
            if group
            else k8s.apiextensions.CustomResource
        )
        fields = {to_snake(key): value for key, value in patched.items()}
        return Declared(patched, resource_type(patched["metadata"]["name"], opts=options, **fields))


def holds_data() -> pulumi.ResourceOptions:
    """Pulumi refuses to delete or replace it."""
    return pulumi.ResourceOptions(protect=True)


def shared_by_cluster() -> pulumi.ResourceOptions:
    """Others rely on it, so it outlives the stack."""
    return pulumi.ResourceOptions(retain_on_delete=True)
