"""Ruflo's real server, with the rendered command, variables and probes."""

import json
import re
from contextlib import contextmanager

import pytest

from stackctl.doctor.checks import crash_loop, litellm
from stackctl.sandbox.runner.supervisor import Supervisor
from tests.support.applications import BOOT_SECONDS
from tests.support.gateway import Gateway
from tests.support.ruflo import Ruflo
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

WHOLE = json.dumps({"collections": {"conversations": {"1": {"title": "a private title"}}}})
DAMAGED = {
    "empty": "",
    "cut short": WHOLE[: WHOLE.index("title") + 20],
    "all but the last byte": WHOLE[:-1],
    "zeros after a power cut": "\0" * len(WHOLE),
    "a stray word": WHOLE.replace('"a private title"', "a private title"),
    "null": "null",
    "no collections": "{}",
    "a collection that is null": '{"collections": {"conversations": null}}',
    "a tenant that is null": '{"collections": {}, "tenants": {"a": null}}',
}


@pytest.fixture
def gateway():
    with Gateway() as gateway:
        yield gateway


@pytest.fixture
def ruflo(tmp_path, gateway):
    with Ruflo(tmp_path, gateway) as ruflo:
        yield ruflo


@contextmanager
def under_the_kubelet(ruflo):
    kubelet = Supervisor(ruflo.container, "Always", lambda: None)
    try:
        wait_for(lambda: kubelet.status["ready"], BOOT_SECONDS)
        yield kubelet
    finally:
        kubelet.stop(0)
        wait_for(lambda: kubelet.ended)


def run_until_it_ends_or_serves(ruflo):
    """Returns the exit status, or None if the server came up."""
    try:
        ruflo.start()
    except AssertionError:
        return ruflo.process.poll()
    return None


def wait_for_calls(gateway, count):
    enough = gateway.calls + count
    wait_for(lambda: gateway.calls >= enough, 60)


def is_saved(ruflo, conversation):
    return ruflo.state_file.exists() and conversation in ruflo.state_file.read_text()


def test_a_user_on_plain_http_keeps_a_conversation_made_just_before_a_restart(ruflo):
    ruflo.start()
    conversation = ruflo.start_conversation()
    assert ruflo.stop() == 0
    assert is_saved(ruflo, conversation)
    ruflo.start()
    assert ruflo.call(f"/api/v2/conversations/{conversation}").status == 200
    assert "Starting server" in ruflo.log
    assert "token=" not in ruflo.log
    assert "NOT LOOPBACK" not in ruflo.log


def test_a_reader_of_the_state_file_is_not_disturbed_by_a_save(ruflo):
    """A backup is such a reader. A kill in the middle of a save leaves what it would see."""
    ruflo.start()
    first = ruflo.start_conversation()
    wait_for(lambda: is_saved(ruflo, first))
    with ruflo.state_file.open() as reader:
        second = ruflo.start_conversation()
        wait_for(lambda: is_saved(ruflo, second))
        assert list(json.load(reader)["collections"]["conversations"]) == [first]


def test_a_page_that_failed_for_want_of_the_gateway_works_once_it_is_back(ruflo, gateway):
    gateway.is_down = True
    with under_the_kubelet(ruflo) as kubelet:
        assert ruflo.call("/").status == 500
        # The second call shows that the server has acted on the answer to the first.
        wait_for_calls(gateway, 2)
        assert litellm._NO_MODELS in kubelet.log()
        assert ruflo.passes("readinessProbe")
        assert ruflo.passes("livenessProbe")
        assert kubelet.status["restartCount"] == 0
        gateway.is_down = False
        wait_for(lambda: kubelet.status["restartCount"] and kubelet.status["ready"], 120)
        assert ruflo.call("/").status == 200
        assert kubelet.status["restartCount"] == 1
        assert kubelet.status["lastState"]["terminated"]["exitCode"] == 0
        assert crash_loop._RELOADING.search(kubelet.log(previous=True).splitlines()[-1])


def test_a_gateway_that_is_mended_before_the_first_page_costs_no_restart(ruflo, gateway):
    key, models = gateway.key, gateway.models
    gateway.is_down, gateway.key, gateway.models = True, "another", []
    ruflo.start()
    for name, mended in {"is_down": False, "key": key, "models": models}.items():
        wait_for_calls(gateway, 1)
        setattr(gateway, name, mended)
    wait_for(lambda: "Model cache refreshed" in ruflo.log, 60)
    gateway.is_down = True
    assert ruflo.call("/").status == 200


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_state_file_stops_the_start_and_is_left_alone(ruflo, damage):
    ruflo.state_file.write_text(DAMAGED[damage])
    assert run_until_it_ends_or_serves(ruflo) == 1
    assert "state file is damaged" in ruflo.log.splitlines()[-1]
    assert "private" not in ruflo.log
    assert ruflo.state_file.read_text() == DAMAGED[damage]


def test_the_name_in_the_log_sets_aside_that_file_and_no_later_one(ruflo, tmp_path, gateway):
    ruflo.state_file.write_text(WHOLE[:-1])
    run_until_it_ends_or_serves(ruflo)
    variable, name = re.search(r"ruflo\.env\.(\w+) to (\S+)", ruflo.log).groups()
    with Ruflo(tmp_path, gateway, env={variable: name}) as deployed:
        deployed.start()
        deployed.stop()
        assert deployed.state_file.with_suffix(f".json.{name}").read_text() == WHOLE[:-1]
        deployed.state_file.write_text(WHOLE[:-1])
        assert run_until_it_ends_or_serves(deployed) == 1
