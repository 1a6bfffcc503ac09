"""`doctor` on frank in the sandbox: the time, and the API calls with few pods and with many."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from stackctl.doctor import diagnose
from stackctl.live.cluster import POD, Cluster, condition, wait_for
from stackctl.project.rendering import Rendering, render
from stackctl.project.stack_files import find_stack

from .kit import PROJECT, Result, measure, stackctl
from .kit.sandbox import running_sandbox

_MORE_PODS = 200


def run(folder: Path) -> Iterator[Result]:
    rendering = render(find_stack(None, PROJECT / "Pulumi.frank.yaml"))
    with running_sandbox(folder) as env, patch.dict(os.environ, KUBECONFIG=env["KUBECONFIG"]):
        deploy = ["pulumi", "up", "--stack", "frank", "--yes", "--skip-preview"]
        subprocess.run(deploy, cwd=PROJECT, env=env, check=True, capture_output=True)
        doctor = stackctl("doctor", "--stack", "frank", prints="Failed: 0.")._replace(env=env)
        (timing,) = measure(doctor)
        few = _calls(rendering)
        _add_pods(Cluster("frank"))
        many = _calls(rendering)
    yield Result("`doctor --stack frank`", timing.seconds, 2, " s")
    yield Result(f"Its API calls with {_MORE_PODS} more pods", many, few, "", f"{few} without them")


def _calls(rendering: Rendering) -> int:
    cluster = Cluster("frank")
    diagnose(rendering, cluster)
    return cluster.requests


def _add_pods(cluster: Cluster) -> None:
    metadata = {"generateName": "more-", "namespace": "ruflo-system"}
    spec = {"containers": [{"name": "more", "image": "more"}]}
    for _ in range(_MORE_PODS):
        cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    wait_for(
        lambda: all(condition(pod).get("status") == "True" for pod in cluster.list(POD)),
        "the pods to start",
        120,
    )
