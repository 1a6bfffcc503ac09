"""A kubelet whose logs and exec are answered by the test."""

import json
from contextlib import contextmanager

from stackctl.sandbox.runner.kubelet_api import KubeletApi


@contextmanager
def serving_kubelet(cluster):
    """Points every node of a sandbox at a new kubelet. Set its `on_log` and `on_exec`."""
    nodes = cluster.list("nodes")

    def point_at(endpoints):
        patch = json.dumps({"status": {"daemonEndpoints": endpoints}})
        names = [node["metadata"]["name"] for node in nodes]
        cluster.kubectl("patch", "node", *names, "--subresource=status", "-p", patch)

    with KubeletApi(cluster.sandbox) as kubelet:
        point_at({"kubeletEndpoint": {"Port": kubelet.server_port}})
        try:
            yield kubelet
        finally:
            point_at(nodes[0]["status"]["daemonEndpoints"])
            kubelet.shutdown()
