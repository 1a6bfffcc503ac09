"""The `config` of Pulumi.yaml, as the offline commands and the real engine apply it."""

import json
import os
import shutil
import sys

import pytest

from agent_stack.components.stack import files
from stackctl.cli import main
from stackctl.errors import BadInput
from stackctl.project.config import as_text
from stackctl.project.stack_files import find_stack, stacks_in
from stackctl.toolchain.cache import ensure
from tests.support.offline import run_offline
from tests.support.sandbox import run
from tests.support.stacks import ROOT
from tests.support.tools import CURRENT_PULUMI

HEADER = "name: p\nruntime: {name: python, options: {toolchain: pip, virtualenv: .venv}}\n"
SHOW_CONFIG = "import os, pathlib; pathlib.Path('seen').write_text(os.environ['PULUMI_CONFIG'])"

# Each row: a line of the project's config, the stack's line, and what the program gets.
ACCEPTED = [
    ("replaced: {value: {a: 1, b: {c: 2}}}", "replaced: {b: {d: 3}}", {"b": {"d": 3}}),
    ("p:emptied: {value: {a: 1}}", "emptied:", ""),
    ("inherited: {default: {a: [1, no]}}", "", {"a": [1, "no"]}),
    ("short: [a, b]", "", ["a", "b"]),
    ("word: no", "", "no"),
    ("fraction: {value: 1.50}", "", "1.5"),
    ("nested.volume.size: 5Gi", "nested: {keep: 1}", {"keep": 1, "volume": {"size": "5Gi"}}),
    ("overridden.a: 1", "p:overridden: {a: 2}", {"a": 2}),
    ("""'quoted["a.b"]': hi""", "", {"a.b": "hi"}),
    ("listed[1]: b", "listed: [a]", ["a", "b"]),
    ("gap[1]: b", "", [None, "b"]),
    ("number.a: '3'", "", {"a": 3}),
    ("padded.a: '007'", "", {"a": "007"}),
    ("flag.a: 'true'", "", {"a": True}),
    ("typed: {type: integer}", "typed: '4'", "4"),
    ("text: {type: string, default: a}", "text: 4", "4"),
    ("array: {type: array, items: {type: integer}}", "array: [1, '2']", [1, "2"]),
    ("old: a", "p:config:old: b", "b"),
]
# Each row: a line of the project's config, the stack's line, and the cause.
REFUSED = [
    ("a: {context: x}", "", "goes under `value:`"),
    ("a: 1.5", "", "goes under `value:`"),
    ("a:", "", "goes under `value:`"),
    ("a: {description: needed}", "", "the stack file must set it"),
    ("a: {default: 1, value: 2}", "", "not both"),
    ("aws:region: {default: x}", "", "takes a value"),
    ("a: {type: array}", "a: [x]", "an array needs items"),
    ("a: {type: integer, default: x}", "a: 1", "the default is not of the type integer"),
    ("a: {type: boolean}", "a: yes", "not of the type boolean"),
    ("a: {type: string}", "a: {b: c}", "not of the type string"),
    ("a: {type: string, secret: true}", "a: plain", "is declared secret"),
    ("a.b.c: 1", "a: {b: text}", "does not fit"),
    ("a[2]: 1", "a: [0]", "does not fit"),
]


def write(folder, project_lines, stack_lines, header=HEADER):
    def config(lines):
        return "config:\n" + "".join(f"  {line}\n" for line in lines)

    (folder / "Pulumi.yaml").write_text(header + config(project_lines))
    (folder / "Pulumi.s.yaml").write_text(config(stack_lines))
    return find_stack(None, folder / "Pulumi.s.yaml")


def write_accepted(folder):
    project_lines, stack_lines, _ = zip(*ACCEPTED, strict=True)
    return write(folder, project_lines, stack_lines)


def decoded(config):
    return {key: json.loads(it) if it[:1] in ("{", "[") else it for key, it in config.items()}


def expected():
    names = (line.lstrip("'").removeprefix("p:") for line, _, _ in ACCEPTED)
    roots = (name.replace("[", ".").replace(":", ".").partition(".")[0] for name in names)
    return {f"p:{root}": row[2] for root, row in zip(roots, ACCEPTED, strict=True)}


def test_a_projects_value_is_used_only_where_the_stack_has_none(tmp_path):
    assert decoded(write_accepted(tmp_path).engine_config()[0]) == expected()


def as_written(value):
    """What the components' reader gives for a value, since it leaves every scalar as text."""
    if isinstance(value, dict):
        return {key: as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_written, value))
    return None if value is None else as_text(value)


def assert_both_readers_agree(stack_file):
    folder, read = stack_file.project_folder, {}
    run_offline(lambda: read.update(files.written_settings(stack_file.path, folder)), project="p")
    assert read
    assert as_written(stack_file.settings) == as_written(read)
    assert files.stack_files(folder) == {it.name: it.path for it in stacks_in(folder)}


@pytest.mark.parametrize(("project_line", "stack_line"), [row[:2] for row in ACCEPTED])
def test_the_components_apply_the_projects_config_alike(tmp_path, project_line, stack_line):
    # They keep a number's spelling, which is the purpose of their reader.
    project_line = project_line.replace("1.50", "1.5")
    assert_both_readers_agree(write(tmp_path, [project_line], [stack_line, "own: x"]))


@pytest.mark.parametrize("folder_key", ["stackConfigDir", "config"])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeffconfig:\r\n  a: {word: no, date: 2026-01-01, time: 12:30, nothing: ~}\r\n",
        "base: &base {a: x, b: x}\nconfig:\n  p:merged: {a: y, <<: *base}\n  aws:region: x\n",
        "config:\n  a:\t[!!str 3, '~', 8080: x]\n  b: |\n    text\n---\nconfig: {c: second}\n",
    ],
)
def test_the_components_find_and_load_a_stack_file_alike(tmp_path, folder_key, content):
    (tmp_path / "Pulumi.yaml").write_text(f"{HEADER}{folder_key}: stacks\n")
    (tmp_path / "stacks").mkdir()
    (tmp_path / "stacks/Pulumi.s.yaml").write_bytes(content.encode())
    assert_both_readers_agree(find_stack(None, tmp_path / "stacks/Pulumi.s.yaml"))


@pytest.mark.parametrize(("project_line", "stack_line", "cause"), REFUSED)
def test_what_the_engine_refuses_is_refused_with_its_line(
    tmp_path, project_line, stack_line, cause
):
    with pytest.raises(BadInput, match=rf"Pulumi.yaml:4: .*{cause}"):
        write(tmp_path, [project_line], [stack_line]).engine_config()


@pytest.mark.engine
def test_the_engine_agrees(tmp_path):
    env = os.environ | {
        "PATH": f"{ensure(CURRENT_PULUMI)}{os.pathsep}{os.environ['PATH']}",
        "PULUMI_BACKEND_URL": tmp_path.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "only-for-this-test",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }

    def pulumi(*arguments):
        return run(["pulumi", *arguments, "--non-interactive"], env, tmp_path, check=False)

    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "__main__.py").write_text(SHOW_CONFIG)
    write(tmp_path, [], [])
    assert pulumi("stack", "init", "s").returncode == 0
    for project_line, stack_line, _ in REFUSED:
        write(tmp_path, [project_line], [stack_line])
        assert pulumi("preview").returncode, project_line
        assert not (tmp_path / "seen").exists(), project_line
    write_accepted(tmp_path)
    assert pulumi("preview").returncode == 0
    assert decoded(json.loads((tmp_path / "seen").read_text())) == expected()


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copy(ROOT / "__main__.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_bad_setting_from_the_project_is_reported_in_that_file(project, capsys):
    lines = ["cluster: {value: {context: a}}", "paperclip:", "  value:", "    env: {UMASK: 0022}"]
    write(project, lines, ["litellmUrl: nowhere"])
    assert main(["render", "--stack", "s"]) == 2
    places = [line.split()[:2] for line in capsys.readouterr().err.splitlines()[1:]]
    assert sorted(places) == [
        ["Pulumi.s.yaml:2:", "litellmUrl:"],
        ["Pulumi.yaml:7:", "paperclip.env.UMASK:"],
    ]


def test_a_neighbour_gets_the_projects_values_by_the_same_rules(project, capsys):
    lines = ["cluster.context: a", "paperclip: {value: {namespace: shared}}"]
    write(project, lines, ["paperclip: {}"])
    (project / "Pulumi.t.yaml").write_text("config: {paperclip: {volume: {size: 1Gi}}}")
    assert main(["render", "--stack", "s"]) == 2
    assert "both run paperclip in the namespace paperclip-system" in capsys.readouterr().err


@pytest.mark.parametrize("key", ["stackConfigDir", "config"])
def test_stack_files_may_be_in_a_folder_of_their_own(project, capsys, key):
    (project / "Pulumi.yaml").write_text(f"{HEADER}{key}: stacks\n")
    (project / "stacks").mkdir()
    for name in "st":
        settings = "config: {cluster: {context: a}, paperclip: {}}"
        (project / f"stacks/Pulumi.{name}.yaml").write_text(settings)
    assert main(["render", "--stack", "s"]) == 2
    assert "Pulumi.s.yaml and Pulumi.t.yaml both run" in capsys.readouterr().err
