"""Edits to a stack file change the settings that they name, and not one other character."""

import copy
import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from stackctl.errors import BadInput
from stackctl.project.stack_edits import render_edited, undoing, with_entry, write_edits
from stackctl.project.stack_files import find_stack
from tests.support.stacks import ROOT

IMAGE = [(["paperclip", "image"], "example.test/paperclip:2")]
NESTED = [(["paperclip", "database", "formerVolumes", "old"], {"size": "1Gi"})]
CLUSTER = "config:\n  agent-stack:cluster: {context: here}\n"
COMMENTED = f"""\
# Top.
{CLUSTER}
  agent-stack:paperclip:   # Beside.
    # Above: größer 🚀.
    image: 'example.test/paperclip:1'  # After.

    # Last.
"""


@pytest.fixture
def stack(tmp_path):
    for name in ("Pulumi.yaml", "__main__.py"):
        shutil.copy(ROOT / name, tmp_path)

    def written(text):
        (path := tmp_path / "Pulumi.here.yaml").write_bytes(text.encode())
        return find_stack(None, path)

    return written


@pytest.mark.parametrize(
    "as_saved",
    [
        pytest.param(str, id="plain"),
        pytest.param(lambda it: it.replace("\n", "\r\n"), id="crlf"),
        pytest.param(lambda it: it.replace("\n", "\r\n", 1), id="one crlf"),
        pytest.param(lambda it: "\ufeff" + it, id="bom"),
        pytest.param(str.rstrip, id="no final line break"),
        pytest.param(lambda it: it.replace("  # After", "\t# After"), id="tab"),
        pytest.param(lambda it: f"---\n{it}---\n", id="document markers"),
        pytest.param(lambda it: it.replace("image: ", "image: # Why.\n      "), id="next line"),
    ],
)
def test_only_the_entries_change_and_an_added_one_can_be_taken_out_again(stack, as_saved):
    file = write_edits(stack(as_saved(COMMENTED)), IMAGE)
    expected = COMMENTED.replace("'example.test/paperclip:1'", "example.test/paperclip:2")
    assert file.path.read_bytes() == as_saved(expected).encode()

    undo = undoing(file, NESTED)
    file = write_edits(file, NESTED)
    added = "    database:\n      formerVolumes:\n        old:\n          size: 1Gi\n"
    with_added = expected.replace("Beside.\n", f"Beside.\n{added}")
    assert file.path.read_bytes() == as_saved(with_added).encode()
    assert write_edits(file, undo).path.read_bytes() == as_saved(expected).encode()


@pytest.mark.parametrize(
    "section",
    [
        "  agent-stack:paperclip: {}\n",
        "  agent-stack:paperclip: {graceSeconds: 5, database: {name: other}}\n",
        "  paperclip:\n      graceSeconds: 5\n",
        '  "agent-stack:paperclip":\n    image:\n      example.test/paperclip:1\n',
    ],
)
def test_any_spelling_of_the_section_is_edited(stack, section):
    settings = write_edits(stack(CLUSTER + section), [*IMAGE, *NESTED]).settings["paperclip"]
    assert settings["image"] == "example.test/paperclip:2"
    assert settings["database"]["formerVolumes"] == {"old": {"size": "1Gi"}}


def test_an_inherited_setting_is_overridden_and_the_shared_file_is_left_alone(stack, tmp_path):
    (shared := tmp_path / "shared.yaml").write_text(COMMENTED)
    text = "config:\n  agent-stack:extends: shared.yaml\n"
    undo = undoing(file := stack(text), IMAGE)
    edited = write_edits(file, IMAGE)
    assert edited.settings["paperclip"] == {"image": "example.test/paperclip:2"}
    assert write_edits(edited, undo).path.read_text() == text
    assert shared.read_text() == COMMENTED


def test_a_folded_value_leaves_the_comment_after_it_on_its_own_line():
    text = "config:\n  image: >-\n    old\n  # About the rest.\n  rest: 1\n"
    assert with_entry(text, ["config", "image"], "new") == text.replace(">-\n    old", "new")


def test_a_null_that_an_undo_would_lose_is_refused_beforehand(stack):
    file = stack(CLUSTER + "  agent-stack:paperclip:\n    image: null\n")
    with pytest.raises(BadInput, match=r"paperclip\.image is null"):
        undoing(file, IMAGE)


def test_a_link_and_the_files_mode_are_kept(stack, tmp_path):
    link = stack(COMMENTED).path
    real = link.rename(tmp_path / "real.yaml")
    link.symlink_to(real)
    real.chmod(0o640)
    write_edits(find_stack(None, link), IMAGE)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "paperclip:2" in real.read_text()


@pytest.mark.parametrize(
    "section",
    [
        "  agent-stack:paperclip: {image: &it 'a:1', env: {IMAGE: *it}}\n",
        "  agent-stack:ruflo: &it {image: 'a:1'}\n  agent-stack:paperclip: *it\n",
    ],
)
def test_an_edit_that_would_reach_through_an_alias_is_refused(stack, section):
    file = stack(CLUSTER + section)
    with pytest.raises(BadInput, match=r"cannot change paperclip\.image and nothing else"):
        write_edits(file, IMAGE)
    assert file.path.read_text() == CLUSTER + section


@pytest.mark.parametrize("text", [CLUSTER, "", "---\n"])
def test_an_edit_that_would_hide_the_projects_section_is_refused(stack, tmp_path, text):
    with (tmp_path / "Pulumi.yaml").open("a") as project:
        project.write("  paperclip: {value: {graceSeconds: 5}}\n")
    with pytest.raises(BadInput, match="Write that section out in this file"):
        write_edits(stack(text), IMAGE)


def test_a_bad_value_is_reported_under_the_files_own_name_and_leaves_nothing(stack, tmp_path):
    file = stack(COMMENTED)
    with pytest.raises(BadInput, match=r"Pulumi\.here\.yaml:7: .*image"):
        render_edited(file, [(["paperclip", "image"], "no image")])
    assert (file.path.read_text(), list(tmp_path.glob(".draft*"))) == (COMMENTED, [])


KEYS = st.sampled_from("abc")
SCALARS = st.sampled_from(["x", "a: b", "1e3", "no", "#", "{", "it's", "é", 5])
TREES = st.recursive(SCALARS, lambda it: st.dictionaries(KEYS, it, max_size=3), max_leaves=8)


@given(
    st.dictionaries(KEYS, TREES, min_size=1),
    st.lists(KEYS, min_size=1, max_size=3),
    TREES,
    st.sampled_from([True, False, None]),
)
def test_setting_an_entry_is_setting_it_in_the_data_and_keeps_every_comment(
    tree, keys, value, flow
):
    text = yaml.safe_dump({"config": tree}, default_flow_style=flow, allow_unicode=True)
    expected = inner = copy.deepcopy(tree)
    for key in keys[:-1]:
        inner[key] = inner[key] if isinstance(inner.get(key), dict) else {}
        inner = inner[key]
    inner[keys[-1]] = value
    edited = with_entry(f"# First.\n{text}# Last.\n", ["config", *keys], value)
    assert yaml.safe_load(edited) == {"config": expected}
    assert edited.startswith("# First.\n") and edited.endswith("\n# Last.\n")
