"""Stand-ins for the kubelet, the storage driver, Cilium and External Secrets.

Each has a `reconcile` function, which reads the cluster and makes the writes that are still needed.
"""

# Annotations with which a test plants a fault. docs/sandbox.md describes them.
LEAVE_ALONE = "sandbox.agent-stack/leave-alone"
STORE_DOWN = "sandbox.agent-stack/down"
MISSING_KEYS = "sandbox.agent-stack/missing-keys"
STORE_REVISION = "sandbox.agent-stack/revision"
