"""Runs a function as a Pulumi program, with no engine."""

from stackctl.project.mock_engine import RecordingMonitor
from stackctl.project.rendering import resources_of


def run_offline(program, *, project="agent-stack", stack="offline", config=None, encrypted=None):
    """Calls `program()` as Pulumi would. Returns its resources in stable order, and its outputs."""
    monitor = RecordingMonitor(project, stack)
    monitor.run(program, config or {}, encrypted or [])
    return resources_of(monitor), monitor.outputs
