import json

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stackctl.manifests import quick_yaml
from stackctl.manifests.exact_yaml import ExactDocument
from stackctl.manifests.json_documents import read_json
from stackctl.manifests.limits import AliasBudget
from stackctl.manifests.objects import read_contents
from stackctl.manifests.writing import to_yaml
from stackctl.manifests.yaml_documents import read_yaml
from tests.support.manifests import CLAIM, DEPLOYMENT, OUTAGE

quickly = settings(derandomize=True, database=None, deadline=None, max_examples=150)

words = st.one_of(
    st.text("0123456789_.:-+eExob", min_size=1, max_size=6),
    st.integers().map(str),
    st.sampled_from(["y", "N", "on", "No", "~", "null", "=", "<<", ".inf", ".NaN", "2024-01-01"]),
)
PLACES = ["a: @\n", "a: @", "- @ # c\n", "@: a\n", "[@,@]", "{@: @}", '{"a":@}', "a:\n  @\n", "@"]
PLACES += ["? @\n: a", "--- @", "a:\t@", "- - @", "# c\n@", "a:\x85 @", "[a, # c\n  @]", "@: @"]
syntax = st.lists(
    st.sampled_from([*"\n\n \t[]{},:?#'\"|>", ": ", "- ", "&a ", "*a", "<<", "!t ", "---", "a"])
    | words,
    max_size=10,
).map("".join)
data = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | words | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)


def assert_readers_agree(text):
    quick = quick_yaml.read(text)
    if quick is not quick_yaml.DECLINED:
        assert repr(quick) == repr(ExactDocument(text, 1, AliasBudget()).value)


@quickly
@given(words)
def test_the_quick_reader_declines_any_scalar_that_it_would_misread(word):
    for place in PLACES:
        assert_readers_agree(place.replace("@", word))


@quickly
@given(syntax)
def test_the_quick_reader_declines_any_structure_that_it_would_misread(text):
    assert_readers_agree(text)


LINES = ["a: |", "b: >-", "- |", "c:", "d: y", "y", "# y", "e: [", "]", "", "f: &a b", "g: *a"]
LINES += ['h: "', '", y]', '# ", y]', "i: '", "# ', y]", 'j: ["', "k: ['", "# \x85l: y", "m: |#"]
indented_lines = st.lists(st.tuples(st.sampled_from(["", " ", "  "]), st.sampled_from(LINES)))
LONG_COMMENT = "#" * 600


@quickly
@given(indented_lines)
@example([("", 'j: ["'), ("", '# ", y]')])
@example([("", "k: ['"), ("", "a: |"), (" ", "# ', y]")])
@example([("", "a: |"), ("", "d: y")])
@example([("", "c:"), (" ", "a: |"), ("  ", "y"), (" ", "d: y")])
@example([("", "# \x85l: y")])
def test_the_quick_reader_overlooks_only_true_comments_and_block_scalars(lines):
    assert_readers_agree("\n".join([LONG_COMMENT, *map("".join, lines)]))


def test_brackets_and_odd_scalars_in_a_block_scalar_do_not_cost_the_quick_reader():
    text = "run: |\n" + "  [[[ &a y\n" * 200
    assert quick_yaml.read(text) == yaml.safe_load(text)


@pytest.mark.parametrize("text", [CLAIM, DEPLOYMENT, "run: |\n  a && b 2>&1\nmode: 0400\n"])
def test_ordinary_manifests_take_the_quick_reader(text):
    assert quick_yaml.read(text) == yaml.safe_load(text)


def test_prose_in_comments_and_scripts_does_not_cost_the_quick_reader():
    text = "# Waits 0.50 or 5. No y or n\nrun: |\n  if ! true; then sleep 1.0 &wait; fi\n"
    assert quick_yaml.read(text) == yaml.safe_load(text)


@quickly
@given(st.integers(0, len(OUTAGE)), st.integers(0, 20), syntax | st.text(max_size=5))
def test_any_damage_gives_objects_or_errors_on_lines_that_exist(start, cut, inserted):
    text = OUTAGE[:start] + inserted.replace("\r", "") + OUTAGE[start + cut :]
    contents = read_contents(text, is_json=False)
    lines = [error.line for error in contents.errors]
    lines += [line_of(("spec", "template")) for _, line_of in contents.objects]
    assert lines
    assert all(1 <= line <= len(text.splitlines()) for line in lines)


@quickly
@given(data)
def test_what_is_rendered_reads_back_the_same(value):
    (document,) = read_yaml(to_yaml([{"spec": value}]))
    assert repr(document.value) == repr({"spec": value})


@quickly
@given(st.lists(data, min_size=1, max_size=4))
def test_a_list_read_item_by_item_is_the_list_read_whole(items):
    text = to_yaml([{"apiVersion": "v1", "items": items, "kind": "List"}])
    (document,) = read_yaml(text)
    whole = ExactDocument(text, 1, AliasBudget())
    assert document.value == whole.value
    for keys in [("kind",), *(("items", index) for index in range(len(items)))]:
        assert document.line_of(keys) == whole.line_of(keys)


@quickly
@given(data, data)
def test_a_json_field_is_found_whatever_surrounds_it(before, after):
    text = json.dumps({"a": [before, {"b": after, "wanted here": 1}]}, indent=1)
    (document,) = read_json(text)
    assert '"wanted here"' in text.split("\n")[document.line_of(("a", 1, "wanted here")) - 1]
