"""Stacks as data, and what the real program makes of them."""

import functools
from pathlib import Path

import pulumi
import yaml

from agent_stack.components import deploy, parse_settings
from agent_stack.components.core.patches import merge
from stackctl.project.stack_files import find_stack
from tests.support.offline import run_offline

ROOT = Path(__file__).parents[2]
LITELLM_AGENTS = {
    "key": {"store": "PAPERCLIP_LITELLM_KEY"},
    "opencodeModels": ["qwen-coder-14b", "gemma-12b"],
    "hermesModel": "qwen-think-14b",
}


def settings_of(stack, **changes):
    """A stack file's settings with `changes` merged in. `None` removes a key."""
    return merge(find_stack(None, ROOT / f"Pulumi.{stack}.yaml").settings, changes)


def write_stack(path, settings):
    config = {f"agent-stack:{key}": value for key, value in settings.items()}
    path.write_text(yaml.safe_dump({"config": config}, sort_keys=False))
    return path


class Rendered:
    """What a program registers. Index it by `Kind/name`."""

    def __init__(self, program):
        self.resources, self.outputs = run_offline(program)
        self._by_target = {
            f"{each.inputs['kind']}/{each.inputs['metadata']['name']}": each
            for each in self.resources
            if each.is_kubernetes_object
        }
        self.objects = [each.inputs for each in self._by_target.values()]

    def __getitem__(self, target):
        return self._by_target[target].inputs

    def __contains__(self, target):
        return target in self._by_target

    def names(self, kind):
        return sorted(obj["metadata"]["name"] for obj in self.objects if obj["kind"] == kind)

    def resource(self, target):
        return self._by_target[target]

    def waits_for(self, target):
        urns = self.resource(target).dependencies
        return {name for name, each in self._by_target.items() if each.urn in urns}

    def pod(self, target):
        return self[target]["spec"]["template"]["spec"]

    def container(self, target, name):
        pod = self.pod(target)
        return by_name(pod["containers"] + pod.get("initContainers", []))[name]


def render_settings(settings):
    def program():
        for name, value in deploy(parse_settings(settings)).items():
            pulumi.export(name, value)

    return Rendered(program)


@functools.cache
def render_stack(stack):
    return render_settings(settings_of(stack))


def render_minimal(**sections):
    return render_settings({"cluster": {"context": "sandbox"}, **sections})


def by_name(items):
    return {item["name"]: item for item in items}


def pod_template(obj):
    """None for an object that makes no pods."""
    spec = obj.get("spec", obj)
    return spec.get("jobTemplate", {}).get("spec", spec).get("template")
