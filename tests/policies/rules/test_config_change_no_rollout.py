import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import config_map, reading, secret, whole, with_volume

rule = RuleUnderTest("config-change-no-rollout")
READS = whole("configMap", "settings")
FILES = {"configMap": {"name": "settings"}}


def annotated(key, on_template=True):
    result = reading(READS)
    holder = result["spec"]["template"] if on_template else result
    holder["metadata"]["annotations"] = {key: UNKNOWN}
    return result


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([reading(READS), config_map()], "warning"),
        ([with_volume(FILES, subPath="a"), config_map()], "warning"),
        ([annotated("example.test/shared"), config_map()], "warning"),
        ([annotated("checksum/config", on_template=False), config_map()], "warning"),
        ([annotated("checksum/config"), config_map()], "pass"),
        ([annotated("reloader.stakater.com/auto", on_template=False), config_map()], "pass"),
        ([with_volume(FILES), config_map()], "pass"),
        ([reading(READS)], "pass"),
        ([reading(READS), config_map() | {"immutable": True}], "pass"),
        ([reading(READS, kind="CronJob"), config_map()], "pass"),
        ([reading(whole()), secret()], "pass"),
        ([reading(READS), with_volume(FILES, "other", subPath="a"), config_map()], "pass"),
    ],
)
def test_a_config_map_read_once_needs_something_to_restart_the_pod(objects, verdict):
    assert rule(*objects) == verdict


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("a-6ct58987ht", "pass"), ("a-0f3c9e1b", "pass"), ("a-properties", "warning")],
)
def test_a_hash_in_the_name_is_told_from_a_word(name, verdict):
    assert rule(reading(whole("configMap", name)), config_map(name)) == verdict
