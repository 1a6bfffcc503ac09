"""Runs the stand-ins: `python -m stackctl.sandbox.standins FOLDER PORT KUBELET_PORT OWNER`.

OWNER is the id of a process with which the sandbox ends, or is empty.
"""

import logging
import os
import sys
import threading
import time
from pathlib import Path

from .. import processes
from ..folder import Sandbox
from . import addresses, external_secrets, kubelet, placement, storage
from .applications import Applications
from .cluster import ClusterCache


def end_when_abandoned(sandbox: Sandbox, owner: processes.ProcessRecord | None) -> None:
    """Ends the whole sandbox once its folder is deleted or its owner's process is gone."""
    others = [record for record in processes.recorded(sandbox) if record.pid != os.getpid()]
    while sandbox.process_table.exists() and (owner is None or owner.process()):
        time.sleep(1)
    processes.end(others)
    os._exit(0)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    root, port, kubelet_port, owner_id = sys.argv[1:]
    sandbox = Sandbox(Path(root))
    owner = processes.record_of("owner", int(owner_id)) if owner_id else None
    threading.Thread(target=end_when_abandoned, args=(sandbox, owner), daemon=True).start()

    cluster = ClusterCache(sandbox.kubeconfig)
    cluster.follow()
    extender = placement.SchedulerExtender(cluster)
    extender.serve(int(port))
    applications = Applications(sandbox, cluster)
    applications.serve(int(kubelet_port))
    sandbox.standins_ready.touch()
    while cluster.changed.wait():
        time.sleep(0.02)  # Changes come in bursts.
        with cluster.lock:
            cluster.changed.clear()
            extender.observe()
            for standin in (storage, external_secrets, addresses):
                standin.reconcile(cluster)
            try:
                kubelet.reconcile(cluster, applications)
            except OSError:  # Such as a full disk. Exiting would lose the whole sandbox.
                logging.exception("tidying up after pods")


if __name__ == "__main__":
    main()
