"""How a Job's end is read from the statuses that a kubelet writes."""

from unittest.mock import Mock

import pytest

from stackctl.backups.jobs import StepFailed, Task

NOT_YET = {"waiting": {"reason": "PodInitializing"}}
NO_ROOM = "The node was low on resource: ephemeral-storage."


def ended(code, reason="Error", **more):
    return {"terminated": {"exitCode": code, "reason": reason, **more}}


def failure(fetch, load=NOT_YET, *, metadata=None, job_conditions=(), **status):
    steps = [{"name": "fetch", "state": fetch}, {"name": "load", "state": load}]
    status = {"phase": "Failed", "initContainerStatuses": steps, **status}
    cluster = Mock()
    cluster.create.return_value = {"metadata": {"name": "job", "namespace": "here"}}
    cluster.list.return_value = [{"metadata": metadata or {}, "status": status}]
    cluster.live.return_value = {"status": {"conditions": job_conditions}}
    with pytest.raises(StepFailed) as raised:
        # With its time used up, a status that is not understood fails the test at once.
        Task("task", "here", {"spec": {}}, seconds=-60).run(cluster, {}, output_of="fetch")
    cluster.delete.assert_called_once()
    return raised.value.step, str(raised.value)


def test_the_error_comes_first_wherever_it_is_in_the_log():
    log = "Fatal: \x1b[2Jwhy\nerror: it broke\nabout format=1\n"
    said = "fetch failed: it broke\n  Fatal: \\x1b[2Jwhy\n  about format=1"
    assert failure(ended(1, message=log)) == ("fetch", said)


def test_a_kill_is_named():
    killed = failure(ended(0, "Completed"), ended(137, "OOMKilled"))
    assert killed == ("load", "load failed: OOMKilled (status 137)")


def test_an_eviction_gives_the_nodes_reason():
    assert failure(ended(137), message=NO_ROOM) == ("fetch", f"fetch failed: {NO_ROOM}")


def test_a_lost_status_blames_no_step_since_later_ones_may_have_run():
    lost = ended(137, "ContainerStatusUnknown")
    assert failure(lost, lost, message=NO_ROOM) == (None, NO_ROOM)


@pytest.mark.parametrize("reason", ["CreateContainerError", "ErrImageNeverPull"])
def test_a_container_that_will_never_start_is_not_waited_for(reason):
    stuck = failure({"waiting": {"reason": reason}}, phase="Pending")
    assert stuck == ("fetch", f"fetch cannot start: {reason}")


def test_a_timeout_names_its_setting():
    late = [{"type": "FailureTarget", "reason": "DeadlineExceeded"}]
    going = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
    step, said = failure(ended(137), metadata=going, job_conditions=late)
    assert (step, said) == (None, "it took longer than the backup's timeoutMinutes")
