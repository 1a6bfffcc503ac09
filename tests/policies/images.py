"""Containers on known images, for the rules that rest on image facts."""

from agent_stack.policies import check
from agent_stack.policies.config import Config
from agent_stack.policies.kube.fields import Field
from agent_stack.policies.kube.image_facts import read_image_entry
from tests.policies.networking import app

PAPERCLIP = "ghcr.io/paperclipai/paperclip:sha-d554c47"
RUFLO = "ghcr.io/derio-net/ruflo-server:864f1e3"
SHELL = "ghcr.io/derio-net/ruflo-shell:864f1e3"
POSTGRES = "postgres:17.6"
BITNAMI = "mirror.gcr.io/bitnamilegacy/postgresql:16.2.0-debian-11-r16"
GRAFANA = "grafana/grafana:12.1.0"
N8N = "n8nio/n8n:2.13.4"
SONARR = "lscr.io/linuxserver/sonarr:4.0.15"
OTHER = "example.test/other:1.0"

CLAIMED = {"persistentVolumeClaim": {"claimName": "data"}}
SCRATCH = {"emptyDir": {}}
FROM_SETTINGS = [{"configMapRef": {"name": "settings"}}]


def running(image, *others, kind="Deployment", pod=None, spec=None, **fields):
    """A workload whose first container, `main`, has this image and these fields."""
    main = {"name": "main", "image": image, **fields}
    return app("web", main, *others, kind=kind, pod=pod, **(spec or {}))


def storing(image, path, volume=CLAIMED, mount=None, pod=None, **rest):
    """As `running`, with the volume `data` mounted at `path`."""
    mounts = [{"name": "data", "mountPath": path, **(mount or {})}]
    pod = {"volumes": [{"name": "data", **volume}], **(pod or {})}
    return running(image, pod=pod, volumeMounts=mounts, **rest)


def before(image, **fields):
    """A pod's one init container."""
    return {"initContainers": [{"name": "first", "image": image, **fields}]}


def secured(**settings):
    return {"securityContext": settings}


def levels_given(facts, rule, *objects):
    """The rule's levels once a user's config has these facts."""
    entry = {"repositories": [OTHER.partition(":")[0]], "source": "a test", **facts}
    config = Config(images=[read_image_entry(Field(entry, (), entry))])
    return [it.level for it in check(objects, config).findings if it.rule == rule]
