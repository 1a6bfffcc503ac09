"""The base class of every component, which turns plain manifests into Pulumi resources."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypedDict
from weakref import WeakKeyDictionary, WeakSet

import pulumi
import pulumi_kubernetes as k8s
from pydantic.alias_generators import to_snake

from .core.manifests import Manifest, manifest, name_of, target_of
from .core.outputs import MUST_BE_PLAIN, TextInput, stringified_outputs
from .core.problems import InvalidSetting, SettingsError, raise_if_any
from .core.rollout import follow_patch
from .core.sdk import built_in_kind
from .core.shutdown import silence_interrupts
from .site import Site

# By each program's root resource, the components that have declared each object. The
# references are weak, since one process may run many programs.
_DECLARED_BY = WeakKeyDictionary[pulumi.Resource, dict[object, WeakSet[pulumi.Resource]]]()
_TWICE = " is declared twice on one cluster: give it another name, or create it only once"


@dataclass(frozen=True)
class DeclaredObject:
    """A Kubernetes object as patched, and the Pulumi resource that manages it."""

    manifest: Manifest
    resource: pulumi.CustomResource

    @property
    def name(self) -> str:
        """The object's `metadata.name`."""
        return name_of(self.manifest)


class Component(pulumi.ComponentResource):
    """The base class of every component here, and of your own.

    Its Pulumi type is `agent-stack:index:<kind>`, unless the subclass sets `type_token`.

    Example:
        class Greeting(Component):
            type_token = "acme:index:Greeting"

            def __init__(self, name, opts=None):
                super().__init__("Greeting", name, None, opts)
                metadata = {"name": name, "namespace": "default"}
                self.declare({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
                self.register_outputs({})

        Greeting("hello")
    """

    type_token: ClassVar[str | None] = None
    """A subclass's own Pulumi type, as `package:module:Type`. An alias carries over the state
    that it had under the default type."""

    def __init__(
        self, kind: str, name: str, site: Site | None, opts: pulumi.ResourceOptions | None
    ) -> None:
        silence_interrupts()
        require_plain(kind, name=name)
        default_type = f"agent-stack:index:{kind}"
        if self.type_token:
            former = pulumi.ResourceOptions(aliases=[pulumi.Alias(type_=default_type)])
            opts = pulumi.ResourceOptions.merge(opts, former)
        super().__init__(self.type_token or default_type, name, None, opts)
        self.site = site or Site()
        # The engine does not hand a component's dependencies down to its children.
        given = opts.depends_on if opts else None
        self._prerequisites = pulumi.ResourceOptions(depends_on=given)
        self.objects: list[Manifest] = []
        """The patched manifests that it and its child components have declared so far."""
        self.kubernetes_resources: dict[str, pulumi.CustomResource] = {}
        """The Pulumi resource of each of `objects`, by `Kind/name`."""
        parent = opts.parent if opts else None
        self._self_and_parents: list[Component] = [self]
        if isinstance(parent, Component):
            self._self_and_parents += parent._self_and_parents

    def child_options(self, *needs: pulumi.Resource) -> pulumi.ResourceOptions:
        """Returns the options for a child that waits for `needs` and for what this waits for."""
        own = pulumi.ResourceOptions(parent=self, depends_on=list(needs))
        return pulumi.ResourceOptions.merge(self._prerequisites, own)

    def precede_children(self, resource: pulumi.Resource) -> None:
        """Makes every child that is declared from now on wait for this resource."""
        self._prerequisites = self._prerequisites.merge(
            pulumi.ResourceOptions(depends_on=[resource])
        )

    def once_deployed(self, value: TextInput) -> pulumi.Output[str]:
        """Returns the value as an Output that depends on every object declared here so far."""
        urns = [each.urn for each in self.kubernetes_resources.values()]
        return pulumi.Output.all(value, *urns).apply(lambda values: values[0])

    def declare(
        self,
        manifest: Manifest,
        *,
        needs: Sequence[pulumi.Resource] = (),
        after_patches: Callable[[Manifest], Manifest] = lambda patched: patched,
        opts: pulumi.ResourceOptions | None = None,
        scoped: bool = False,
        pulumi_name: str | None = None,
    ) -> DeclaredObject:
        """Applies the site's conventions and patch to a manifest, and registers it as a child.

        The manifest has a name and no `status`. The child waits for `needs`. `after_patches` may
        change the patched manifest again. The child's `pulumi_name` defaults to the object's name.
        If that does not contain this component's name, pass `scoped=True`, or two such components
        would give their children one URN.
        """
        metadata = manifest["metadata"]
        require_plain(
            self.pulumi_resource_name, name=metadata["name"], namespace=metadata.get("namespace")
        )
        conventions = self.site.conventions
        manifest = conventions.before_patches(manifest)
        patched = follow_patch(manifest, self.site.patches.apply(manifest))
        patched = after_patches(conventions.after_patches(patched))
        name, target = pulumi_name or name_of(patched), target_of(patched)
        raise_if_any(stringified_outputs(patched, (target,)))
        options = pulumi.ResourceOptions.merge(self.child_options(*needs), opts)
        earlier = self._earlier_declarers(target)
        if scoped and self.site.scoped_names:
            # Scoped names would hide this mistake, since the two resources have different URNs.
            provider = options.provider or self.get_provider("kubernetes:core/v1:Namespace")
            if self._earlier_declarers(type(self), id(provider), metadata.get("namespace"), target):
                raise SettingsError([InvalidSetting((self.pulumi_resource_name,), target + _TWICE)])
            name = f"{self.pulumi_resource_name}/{name}"
            alias = pulumi.Output.all(self.urn, *earlier).apply(lambda urns: _alias(name, *urns))
            options = options.merge(pulumi.ResourceOptions(aliases=[alias]))
        resource = _register(name, patched, options)
        for component in self._self_and_parents:
            component.objects.append(patched)
            component.kubernetes_resources[target] = resource
        return DeclaredObject(patched, resource)

    def _earlier_declarers(self, *key: object) -> list[pulumi.Output[str]]:
        """Records that this declares an object. Returns the URNs of those that did so before."""
        program = _DECLARED_BY.setdefault(pulumi.runtime.get_root_resource() or self, {})
        declarers = program.setdefault(key, WeakSet())
        earlier = [each.urn for each in declarers]
        declarers.add(self)
        return earlier


class ChildArguments(TypedDict):
    """The keyword arguments that make one component the child of another."""

    namespace: str
    site: Site
    opts: pulumi.ResourceOptions


class NamespacedComponent(Component):
    """A component that keeps its objects, and its child components', in one namespace."""

    def __init__(
        self,
        kind: str,
        name: str,
        namespace: str,
        site: Site | None,
        opts: pulumi.ResourceOptions | None,
    ) -> None:
        super().__init__(kind, name, site, opts)
        require_plain(name, namespace=namespace)
        self.name, self.namespace = name, namespace

    def as_parent(self) -> ChildArguments:
        """Returns the keyword arguments for a child component in this namespace."""
        return {"namespace": self.namespace, "site": self.site, "opts": self.child_options()}

    def declare_config(self, name: str, data: Mapping[str, TextInput]) -> DeclaredObject:
        """Declares a ConfigMap with this data."""
        return self.declare(manifest("v1", "ConfigMap", name, self.namespace, data=dict(data)))


def _register(name: str, obj: Manifest, opts: pulumi.ResourceOptions) -> pulumi.CustomResource:
    kind = built_in_kind(obj["apiVersion"], obj["kind"])
    if not kind and obj.keys() - {"apiVersion", "kind", "metadata", "spec"}:
        # The SDK's class for custom kinds takes a `spec` and no other field.
        return pulumi.CustomResource(
            f"kubernetes:{obj['apiVersion']}:{obj['kind']}", name, obj, opts
        )
    resource_class: Any = kind.resource if kind else k8s.apiextensions.CustomResource
    fields = {to_snake(key): value for key, value in obj.items()}
    resource: pulumi.CustomResource = resource_class(name, opts=opts, **fields)
    return resource


def _alias(scoped_name: str, parent_urn: str, *earlier_parent_urns: str) -> pulumi.Alias:
    """Returns the alias to the URN that a child had before its name was scoped.

    That URN holds its parents' types and not their names, so several children may share it. The
    engine refuses a second claim to one URN, so all but the first get an alias to themselves.
    """
    types, *earlier_types = (urn.split("::")[2] for urn in (parent_urn, *earlier_parent_urns))
    return pulumi.Alias(scoped_name if types in earlier_types else scoped_name.rpartition("/")[2])


def require_plain(owner: str, **arguments: object) -> None:
    """Raises `SettingsError` if one of these arguments of a component is an Output."""
    for key, value in arguments.items():
        if isinstance(value, pulumi.Output):
            advice = "give the name as plain text, and its resource in depends_on"
            raise SettingsError([InvalidSetting((owner, key), f"{MUST_BE_PLAIN}. Here, {advice}")])


def holds_data() -> pulumi.ResourceOptions:
    """Returns the options that make Pulumi refuse to delete or replace a resource."""
    return pulumi.ResourceOptions(protect=True)


def shared_by_cluster() -> pulumi.ResourceOptions:
    """Returns the options that leave an object in the cluster when the stack lets go of it."""
    return pulumi.ResourceOptions(retain_on_delete=True)
