import re
from pathlib import Path

import pytest
import ryaml
import yaml

from agent_stack.policies.config import Config, ConfigError, load_config
from agent_stack.policies.kube.fields import Field, Unreadable
from agent_stack.policies.kube.image_facts import FACTS, ImageFacts
from agent_stack.policies.kube.image_reference import parse_image
from agent_stack.policies.kube.pods.launch import commands
from agent_stack.policies.kube.quantity import quantity
from tests.policies.builders import config_file

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "images.md").read_text(encoding="utf-8")


def facts(image, config=None):
    return (config or Config()).images.facts(parse_image(image))


def test_every_fact_can_be_set_and_is_documented():
    assert [name for name, _ in FACTS.values()] == list(ImageFacts._fields)
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|([^|]*)", PAGE)))
    assert set(FACTS) <= set(documented)


def test_the_documented_example_extends_and_overrides(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]
    config = load_config(config_file(tmp_path, example))
    assert facts("registry.example.test/acme/wiki:2", config).state_paths == ["/var/lib/wiki"]
    paperclip = facts("ghcr.io/paperclipai/paperclip:1", config)
    assert (paperclip.memory_floor, paperclip.single_instance) == ("4Gi", True)


def test_the_built_in_facts_read_the_same_under_crossguard_and_stackctl():
    path = ROOT / "policies" / "images.yaml"
    assert repr(ryaml.loads(path.read_bytes())) == repr(yaml.safe_load(path.read_bytes()))
    load_config(path)  # It refuses a repeated key, and ryaml does not.


def test_every_built_in_entry_cites_a_public_source():
    entries = yaml.safe_load((ROOT / "policies" / "images.yaml").read_bytes())["images"]
    assert all(entry["source"].startswith("https://") for entry in entries)


@pytest.mark.parametrize(
    ("tag", "folder"),
    [
        ("9.6", "data"),
        ("17", "data"),
        ("17-alpine3.22", "data"),
        ("18", "18/docker"),
        ("18.1-trixie", "18/docker"),
        ("alpine", "MAJOR/docker"),
    ],
)
def test_a_tag_picks_the_entry_of_its_version(tag, folder):
    assert facts(f"postgres:{tag}").state_paths == [f"/var/lib/postgresql/{folder}"]


@pytest.mark.parametrize(
    "image",
    ["acme/postgres", "paperclipai/paperclip-plugins", "notgrafana/grafana", "mysql/router"],
)
def test_a_namesake_inherits_nothing(image):
    assert facts(image) == ImageFacts()


def test_a_wildcard_may_stand_for_the_owner(tmp_path):
    text = "images: [{repositories: ['*/wiki'], slowStart: true, source: x}]"
    assert facts("acme/wiki", load_config(config_file(tmp_path, text))).slow_start


@pytest.mark.parametrize(
    ("fact", "cause"),
    [
        ("memoryFloor: 2GB", "memoryFloor is not a quantity"),
        ("statePaths: [data]", r"statePaths\[0\] is not a path"),
        ("persistence: always", "not one of required, usual, optional"),
        ("unsafeProbes: [{path: /}]", "because is not set"),
        ("unsafeProbes: [{path: /, because: x, probes: [ready]}]", "not one of startupProbe"),
        ("writes: [tmp]", r"writes\[0\] is not a path"),
        ("needs: [{path: /a, unles: [b]}]", "unles"),
        ("uid: wiki", "not a whole number"),
        ("releases: [{tags: [a]}]", r"releases\[0\].version is not set"),
        ("releases: [{version: 1.10}]", "version is not a version in quotes"),
        ("releases: [{version: '1', digest: a02ac35}]", "digest is not sha256: followed by"),
        ("releases: [{version: '1', tag: a}]", "did you mean tags"),
    ],
)
def test_a_wrong_fact_is_refused(tmp_path, fact, cause):
    with pytest.raises(ConfigError, match=cause):
        load_config(config_file(tmp_path, f"images: [{{repositories: [a], source: x, {fact}}}]"))


@pytest.mark.parametrize(
    ("value", "amount"),
    [
        ("1Ki", 1024),
        ("1.5Gi", 3 * 2**29),
        ("2G", 2e9),
        ("1e3", 1000),
        ("1E", 1e18),
        ("500m", 0.5),
        (7, 7),
    ],
)
def test_a_quantity_is_read_in_plain_units(value, amount):
    assert quantity(Field(value, (), {})) == amount


@pytest.mark.parametrize("value", ["", "Gi", "1 Gi", "1K", "1gi", True, None, [1]])
def test_anything_else_is_no_quantity(value):
    with pytest.raises(Unreadable):
        quantity(Field(value, (), {}))


@pytest.mark.parametrize(
    ("argv", "programs"),
    [
        (["psql", "-U", "postgres"], ["psql"]),
        (["tini", "--", "gosu", "postgres", "psql"], ["tini", "gosu", "psql"]),
        (["sh", "-c", "a | b && X=1 exec c"], ["sh", "a", "b", "exec", "c"]),
        (["sh", "-c", 'exec "$@"', "sh", "a"], ["sh", "exec", "a"]),
        (["bash", "-e", "start.sh"], ["bash", "start.sh"]),
        (["sh", "-c", "echo 'unclosed"], ["sh", "echo"]),
        (["sh", "-c", 'a "$(b "it\'s")" # c\'d\ne'], ["sh", "b", "a", "e"]),
        (["sh", "-c"], ["sh"]),
    ],
)
def test_commands_are_followed_through_shells_and_wrappers(argv, programs):
    assert [command[0] for command in commands(argv)] == programs
