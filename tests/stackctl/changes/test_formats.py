import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent_stack.components.core.patches import merge
from agent_stack.policies import Finding
from agent_stack.policies.kube.objects import ObjectName
from stackctl.changes import FORMATS, Action, Change, Effect, Impact, Report
from stackctl.changes.acceptance import blockers
from stackctl.changes.formats import as_json, as_markdown, as_text
from stackctl.changes.report import FieldChange
from tests.support.changes import config_map, diff, in_container, volume
from tests.support.workloads import deployment

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`*_~[]()<>|\\#!&$:@-=\n\r\t \x1b\u202e\ud800",
    *[
        "```",
        "</details>",
        "<!--",
        "&amp;",
        "[a](b)",
        "@octocat",
        "www.example.test",
        ":tada:",
        "a",
    ],
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join) | st.text(
    min_size=1
)


def report_saying(text):
    subject = ObjectName(text, text, text)
    fields = [FieldChange(text, text, {text: text})]
    effects = [Effect(Impact.DATA_LOSS, f"Of {text}")]
    changes = [Change(subject, Action.UPDATE, effects, fields, protected=False)]
    finding = Finding("a-rule", "error", *subject, text, text, {}, file=text, line=1)
    findings = [
        finding._replace(status=status, reason=reason)
        for status, reason in (("new", None), ("waived", text))
    ]
    return Report(changes, findings, blockers(changes, findings, ()))


def structure(markdown):
    """The markup, and apart from it the text that is not code."""
    tokens = [it for block in PARSER.parse(markdown) for it in (block, *(block.children or ()))]
    markup = [
        (it.type, it.info, it.content if it.type.startswith("html") else "")
        for it in tokens
        if it.type not in ("text", "code_inline")
    ]
    return markup, " ".join(it.content for it in tokens if it.type == "text")


@given(HOSTILE)
def test_hostile_text_stays_text_in_markdown(text):
    markup, prose = structure(as_markdown(report_saying(text)))
    assert markup == structure(as_markdown(report_saying("plain")))[0]
    # What GitHub would turn into a mention, a link, an emoji or a formula.
    assert not re.search(r"[@#$`]|\w\.\w|:\w", prose)


@given(HOSTILE)
def test_hostile_text_starts_no_line_in_a_terminal(text):
    lines = as_text(report_saying(text)).split("\n")
    assert len(lines) == len(as_text(report_saying("plain")).split("\n"))
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in lines)


def test_markdown_shows_hostile_text_as_it_is():
    html = PARSER.render(as_markdown(report_saying("<b>`x`</b>")))
    assert "Of <code>&lt;b&gt;`x`&lt;/b&gt;</code>" in html


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_the_verdict_is_the_first_line(name):
    web = deployment()
    verdicts = {
        "OK: no changes.": diff(web, web),
        "OK, restart: 1 change (1 restart).": diff(web, merge(web, in_container(image="app:1.1"))),
        "Blocked, data-loss: 2 changes (1 data-loss, 1 none).": diff(volume(), config_map()),
    }
    for verdict, report in verdicts.items():
        assert FORMATS[name](report).split("\n")[0].removeprefix("### ") == verdict


def large_report(maps):
    def side(value):
        data = {f"k{key}": value * 100 for key in range(10)}
        return [config_map(f"map-{number}", **data) for number in range(maps)]

    return diff([*side("é"), volume()], side("ü"))


def test_markdown_cuts_details_before_any_change():
    markdown = as_markdown(large_report(100))
    assert 60_000 < len(markdown.encode()) <= 65_536
    assert markdown.count("**none**") == 100
    assert 0 < markdown.count("<details>") == markdown.count("</details>") < 100
    assert "Cut to fit" in markdown


def test_markdown_keeps_the_verdict_and_what_blocks_to_the_last():
    report = large_report(30)
    markdown = as_markdown(report, limit=1000)
    assert len(markdown.encode()) <= 1000
    assert markdown.startswith("### Blocked, data-loss: 31 changes")
    assert "The claim is deleted" in markdown
    assert report.blockers[0].token in markdown


def test_a_changed_file_shows_only_its_changed_lines():
    text = as_text(diff(config_map(a="one\ntwo\n"), config_map(a="one\nthree\n")))
    assert text.endswith("      data.a:\n    -   two\n    +   three\n")


def test_json_has_the_agreed_keys():
    (change,) = json.loads(as_json(diff(volume(), volume(size="3Gi"))))["changes"]
    assert (
        change.items()
        >= {
            "kind": "PersistentVolumeClaim",
            "namespace": None,
            "name": "data",
            "action": "update",
            "impact": "none",
            "reason": "The claim grows in place from 2Gi to 3Gi.",
            "fields": [{"path": "spec.resources.requests.storage", "old": "2Gi", "new": "3Gi"}],
        }.items()
    )
