"""Lets a rule that was written for release 0.1.0 import the modules that are now in `kube/`."""

import sys
from importlib import import_module

from .kube import overlays
from .kube.pods import process
from .rule import container_rule, error_if_whole

_MOVED = (
    *("fields", "image_facts", "image_reference", "index", "kinds", "labels", "overlays"),
    *("quantity", "resources", "strict", "network", "network.clients", "network.load_balancers"),
    *("network.reachability", "network.routes", "network.selection", "network.servers"),
    *("pods", "pods.claims", "pods.contents", "pods.environment", "pods.launch", "pods.mounts"),
    *("pods.placement", "pods.pod_security", "pods.ports", "pods.process", "pods.references"),
    *("pods.scaling", "pods.state"),
)

for _name in _MOVED:
    sys.modules[f"{__package__}.{_name}"] = import_module(f".kube.{_name}", __package__)

# These two are about rules, so they are now in rule.py, which the model must not import.
vars(overlays).update(error_if_whole=error_if_whole)
vars(process).update(container_rule=container_rule)
