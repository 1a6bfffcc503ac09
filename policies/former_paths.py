"""Lets a rule that was written for release 0.1.0 import the modules that are now in `kube/`."""

import sys
from importlib import import_module

_MOVED = (
    *("fields", "image_reference", "index", "kinds", "labels", "overlays", "quantity"),
    *("resources", "strict", "network", "network.clients", "network.load_balancers"),
    *("network.reachability", "network.routes", "network.selection", "network.servers"),
    *("pods", "pods.claims", "pods.contents", "pods.environment", "pods.launch", "pods.mounts"),
    *("pods.placement", "pods.pod_security", "pods.ports", "pods.process", "pods.references"),
    *("pods.scaling", "pods.state"),
)

for _name in _MOVED:
    sys.modules[f"{__package__}.{_name}"] = import_module(f".kube.{_name}", __package__)
