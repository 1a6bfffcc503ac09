import pytest

from stackctl.errors import BadInput
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.stacks import ROOT

CLEAN = "config:\n  agent-stack:cluster: {context: no}\n  agent-stack:paperclip: {}\n"


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(content):
        path = tmp_path / "Pulumi.mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return find_stack("mine", None)

    return write


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "---\nencryptionsalt: v1:abc\n" + CLEAN,
        CLEAN.replace("agent-stack:", ""),
        "base: &base {context: other}\n" + CLEAN.replace("{context: no", "{context: no, <<: *base"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(stack, saved):
    assert stack(saved).settings == {"cluster": {"context": "no"}, "paperclip": {}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "  agent-stack:paperclip: {}\n", "mine.yaml:4: the key .* is written twice"),
        (CLEAN + "\tx: 1\n", "mine.yaml:4: not valid YAML"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        ("config: [a]\n", "config: expected a mapping"),
        ("config: " + "[" * 500, "nested deeper"),
        ("#" * 2**21, "larger than the limit"),
        (CLEAN + "  null: 1\n", "mine.yaml:4: null: unknown key"),
        ("", "cluster: required"),
        (CLEAN + "  agent-stak:ruflo: {}\n", "mine.yaml:4: .*did you mean agent-stack:ruflo"),
        (CLEAN + "  agent-stack:ruflo:\n", "mine.yaml:4: ruflo: is empty"),
        (CLEAN.replace("{}", "\n    volume:\n      size: 1GB"), "mine.yaml:5: paperclip.volume"),
        (CLEAN.replace("{}", "{authSecret: {secure: v1:abc}}"), "holds a `secure` value"),
    ],
    ids=range(12),
)
def test_a_bad_file_gives_its_line_and_cause(stack, content, message):
    with pytest.raises(BadInput, match=message):
        render(stack(content))


def test_an_unknown_stack_suggests_the_nearest(monkeypatch):
    monkeypatch.chdir(ROOT / "docs")
    with pytest.raises(BadInput, match="did you mean frank"):
        find_stack("frnak", None)


def test_the_projects_own_program_is_the_one_that_runs(stack, tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: other\nconfig:\n  colour: {default: red}\n")
    (tmp_path / "__main__.py").write_text(
        "import pulumi\npulumi.export('colour', pulumi.Config().require('colour'))\n"
    )
    assert render(stack("")).outputs == {"colour": "red"}
    assert render(stack("config: {colour: blue}")).outputs == {"colour": "blue"}
