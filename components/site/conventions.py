"""What a cluster asks of every pod: a registry mirror, pull secrets and common labels."""

from collections.abc import Callable, Mapping
from typing import Annotated

from pydantic import Field, field_validator

from ..core.manifests import Manifest, pod_template_of
from ..core.outputs import derive
from ..core.problems import InvalidSetting, refuse
from ..core.scalars import KubernetesName, Labels, TextPattern
from ..core.settings import Settings, text_or

_HOST = r"(?:(?:[-a-z0-9]+(?:\.[-a-z0-9]+)+|localhost)(?::[0-9]+)?|[-a-z0-9]+:[0-9]+)"
_DOCKER_HUB = "docker.io"
_HUB_ALIASES = ("index.docker.io", "registry-1.docker.io")
# A mirror here is one folder among strangers', so the host alone does not show an image is yours.
_PUBLIC = (_DOCKER_HUB, "ghcr.io", "quay.io", "public.ecr.aws", "gcr.io", "registry.gitlab.com")
_SELECTED_BY = tuple(f"app.kubernetes.io/{it}" for it in ("name", "component", "instance"))

Registry = Annotated[str, TextPattern(_HOST, "a registry's host, such as ghcr.io")]
Mirror = Annotated[
    str,
    TextPattern(
        rf"{_HOST}(?:/[a-z0-9][-a-z0-9._]*)*",
        "a registry's host and at most a folder, such as registry.example.com/mirror, with no "
        "scheme and no / at the end",
    ),
]
_Mirrors = Mapping[Registry, Mirror]


class Conventions(Settings):
    """What applies to every pod of a site, backup and restore pods included."""

    image_registry: Annotated[Mirror | _Mirrors, text_or(_Mirrors)] | None = None
    """A mirror that takes the place of each image's registry, or a mirror for each registry, as in
    `{ghcr.io: registry.example.com/github}`. An image that is in the mirror's registry stays."""
    image_pull_secrets: tuple[KubernetesName, ...] = ()
    """The Secrets that images are pulled with. Each application's namespace needs them."""
    labels: Labels = Field(default_factory=dict)
    """Labels for every pod, and every other object. No selector uses them, so they can change."""

    @field_validator("labels")
    @classmethod
    def _leaves_the_selectors_alone(cls, labels: dict[str, str]) -> dict[str, str]:
        cause = "is set for each object, and Services and network policies find their pods by it"
        taken = [key for key in labels if key in _SELECTED_BY or key.startswith("agent-stack/")]
        refuse(InvalidSetting((key,), cause) for key in taken)
        return labels

    def before_patches(self, obj: Manifest) -> Manifest:
        """Returns the object with the labels and pull secrets, which a patch may still change."""
        if not (self.labels or self.image_pull_secrets):
            return obj
        return self._labelled(_with_template(obj, self._for_a_pod))

    def after_patches(self, obj: Manifest) -> Manifest:
        """Returns the object with its images in the mirror, those that a patch added included."""
        return _with_template(obj, self._with_mirrored_images) if self.image_registry else obj

    def mirrored(self, image: str) -> str:
        """Returns the name under which the image is pulled."""
        registry, path = _split(image)
        given = self.image_registry or {}
        mirrors = {registry: given} if isinstance(given, str) else given
        is_own = any(
            f"{registry}/{path}".startswith(f"{mirror}/")
            or (registry == mirror.partition("/")[0] and registry not in _PUBLIC)
            for mirror in mirrors.values()
        )
        return image if is_own or registry not in mirrors else f"{mirrors[registry]}/{path}"

    def _labelled(self, obj: Manifest) -> Manifest:
        if not self.labels:
            return obj
        metadata = obj.get("metadata") or {}
        return obj | {"metadata": metadata | {"labels": self.labels | metadata.get("labels", {})}}

    def _for_a_pod(self, template: Manifest) -> Manifest:
        spec = template["spec"]
        own = spec.get("imagePullSecrets", [])
        added = [{"name": name} for name in dict.fromkeys(self.image_pull_secrets)]
        if secrets := [*own, *(each for each in added if each not in own)]:
            template = template | {"spec": spec | {"imagePullSecrets": secrets}}
        return self._labelled(template)

    def _with_mirrored_images(self, template: Manifest) -> Manifest:
        spec = dict(template["spec"])
        for field in spec.keys() & {"containers", "initContainers"}:
            spec[field] = [
                each | {"image": derive(self.mirrored, each["image"])} if "image" in each else each
                for each in spec[field]
            ]
        return template | {"spec": spec}


def _split(image: str) -> tuple[str, str]:
    """Returns an image's registry and the rest of its name, as a container runtime reads them."""
    registry, slash, path = image.partition("/")
    if not (slash and ({".", ":"} & set(registry) or registry == "localhost")):
        registry, path = _DOCKER_HUB, image
    registry = _DOCKER_HUB if registry in _HUB_ALIASES else registry
    return registry, f"library/{path}" if registry == _DOCKER_HUB and "/" not in path else path


def _with_template(obj: Manifest, change: Callable[[Manifest], Manifest]) -> Manifest:
    """Returns a copy of the object with its pod template changed, if it has one."""
    if (template := pod_template_of(obj)) is None:
        return obj

    def copy(value: Manifest) -> Manifest:
        if value is template:
            return change(value)
        key = next(it for it in ("template", "jobTemplate", "spec") if it in value)
        return value | {key: copy(value[key])}

    return copy(obj)
