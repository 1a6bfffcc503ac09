"""A scheduler extender that makes the outcome of a rollout repeatable.

On a real cluster it is chance whether a new pod lands beside the old one. Here a pod that overlaps
its predecessor goes to another node where it may, and one that follows it goes to the same node.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..ports import LOOPBACK
from ..runner.node import Object
from . import pods, storage
from .cluster import ClusterCache

BEST, WORST = 10, 0


class SchedulerExtender:
    """Scores nodes for the real scheduler, by where a pod's claims are or were mounted."""

    def __init__(self, cluster: ClusterCache) -> None:
        self._cluster = cluster
        self._last_node: dict[tuple[str, str], str] = {}

    def observe(self) -> None:
        """Remembers the node on which each claim was last mounted."""
        for pod in self._cluster.all("Pod"):
            if "podIP" in pod["status"]:
                for claim in pods.claims(pod).values():
                    self._last_node[pod["metadata"]["namespace"], claim] = pod["spec"]["nodeName"]

    def scores(self, pod: Object, nodes: list[str]) -> dict[str, int]:
        claims = pods.claims(pod).values()
        with self._cluster.lock:
            occupied = {
                other["spec"]["nodeName"]
                for claim in claims
                for other in storage.other_users(self._cluster, pod, claim)
                if "deletionTimestamp" not in other["metadata"]
            }
        last = {self._last_node.get((pod["metadata"]["namespace"], claim)) for claim in claims}
        preferred = set(nodes) - occupied if occupied else last
        return {node: BEST if node in preferred else WORST for node in nodes}

    def serve(self, port: int) -> None:
        scores = self.scores

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                by_node = scores(request["Pod"], request["NodeNames"])
                reply = [{"Host": node, "Score": score} for node, score in by_node.items()]
                self.send_response_only(200)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        server = ThreadingHTTPServer((LOOPBACK, port), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
