"""Kubernetes manifests, read as kubectl reads them, with the file and line of every field."""

from agent_stack.policies.kube.fields import Manifest as KubeObject

from .files import STDIN, read_manifests
from .model import Manifests, Origin, Problem

__all__ = ["STDIN", "KubeObject", "Manifests", "Origin", "Problem", "read_manifests"]
