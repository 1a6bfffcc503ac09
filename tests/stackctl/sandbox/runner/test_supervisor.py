import pytest

from stackctl.sandbox.runner.supervisor import Supervisor
from tests.support.sandbox import wait_for

FOREVER = "while :; do sleep 0.1; done"


def probe(script, **settings):
    return {"exec": {"command": ["sh", "-c", script]}, "timeoutSeconds": 30, **settings}


@pytest.fixture
def supervise(new_pod):
    started = []

    def start(script, restart="Always", **fields):
        started.append(
            Supervisor(new_pod(script, **fields).container("app"), restart, lambda: None)
        )
        return started[-1]

    yield start
    for each in started:
        each.stop(0)
    wait_for(lambda: all(each.ended for each in started))


def test_a_crash_shows_in_the_status_with_the_end_of_its_log(supervise):
    app = supervise("echo cannot go on; exit 3", terminationMessagePolicy="FallbackToLogsOnError")
    wait_for(lambda: app.warnings)
    status, ended = app.status, app.status["lastState"]["terminated"]
    assert (status["state"]["waiting"]["reason"], status["ready"]) == ("CrashLoopBackOff", False)
    assert (ended["exitCode"], ended["message"]) == (3, "cannot go on\n")
    assert status["restartCount"] >= 1
    assert app.log(previous=True) == "cannot go on\n"


@pytest.mark.parametrize(("restart", "runs"), [("Never", 1), ("OnFailure", 2)])
def test_a_restart_policy_is_followed(supervise, restart, runs):
    app = supervise("[ -e ran ] || { touch ran; exit 1; }", restart)
    wait_for(lambda: app.ended)
    assert app.status["restartCount"] == runs - 1
    assert app.status["state"]["terminated"]["exitCode"] == 2 - runs


def test_its_own_probes_decide_when_it_has_started_and_is_ready(supervise):
    quick = {"periodSeconds": 0, "failureThreshold": 1}
    app = supervise(
        FOREVER,
        startupProbe=probe("touch asked; test -e started", failureThreshold=1000),
        readinessProbe=probe("test -e ready", **quick),
    )
    folder = app.container.folder
    wait_for(lambda: (folder / "asked").exists())
    assert (app.status["started"], app.status["ready"]) == (False, False)
    (folder / "started").touch()
    wait_for(lambda: app.status["started"])
    assert not app.status["ready"]
    (folder / "ready").touch()
    wait_for(lambda: app.status["ready"])
    (folder / "ready").unlink()
    wait_for(lambda: not app.status["ready"])
    assert app.status["restartCount"] == 0


@pytest.mark.parametrize("kind", ["startup", "liveness"])
def test_a_probe_that_keeps_failing_restarts_it(supervise, kind):
    failing = probe("echo it is stuck; exit 1", periodSeconds=0, failureThreshold=1)
    app = supervise(FOREVER, **{f"{kind}Probe": failing})
    wait_for(lambda: app.status["lastState"])
    assert app.status["lastState"]["terminated"]["exitCode"] == 143
    assert app.warnings[:2] == [
        ("Unhealthy", f"{kind.title()} probe failed: it is stuck"),
        ("Killing", f"Container app failed {kind} probe, will be restarted"),
    ]


@pytest.mark.parametrize(("on_signal", "grace", "code"), [("cat hook; exit", 60, 0), ("", 1, 137)])
def test_a_stop_runs_the_hook_then_signals_and_kills_after_the_grace_period(
    supervise, on_signal, grace, code
):
    hook = {"preStop": {"exec": {"command": ["touch", "hook"]}}}
    app = supervise(f"trap '{on_signal}' TERM; echo up; {FOREVER}", lifecycle=hook)
    wait_for(app.log)
    app.stop(grace)
    wait_for(lambda: app.ended)
    assert (app.status["state"]["terminated"]["exitCode"], app.status["restartCount"]) == (code, 0)


def test_a_command_that_was_run_in_it_ends_with_it(supervise):
    app = supervise(f"echo up; {FOREVER}")
    wait_for(app.log)
    with app.container.start(["sh", "-c", "echo up; exec sleep 30"]) as command:
        command.stdout.readline()
        app.stop(60)
        assert command.wait() == 137
