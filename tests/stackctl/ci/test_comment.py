import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent_stack.policies import Finding
from agent_stack.policies.kube.objects import ObjectName
from agent_stack.policies.rules import RULES
from stackctl.changes import Action, Change, Effect, Impact, Report
from stackctl.changes.formats.wording import verdict
from stackctl.changes.report import Blocker, FieldChange
from stackctl.ci import reviews
from stackctl.ci.formats import as_markdown
from stackctl.ci.reviews import MOST_STACKS, Reviews, StackReview
from tests.support.github import BOT, TOKEN
from tests.support.manifests import stackctl

BRANCH = "fix&state=all#$(id)"
FORK = {"id": 2, "owner": {"login": "fork"}}
HOSTILE = "x`\n\n# @team <img src=x> [a](http://example.test) ``` | #1 <!-- "


def pull(number, sha="a" * 40, repository=FORK, base="main"):
    head = {"label": f"fork:{BRANCH}", "sha": sha, "repo": repository}
    return {"number": number, "head": head, "base": {"ref": base}}


def stack(name="live", changes=1, text="data"):
    """With every impact and every kind of finding, so that its verdict is the longest."""
    subject, impacts = ObjectName(text, text, text), list(Impact)
    fields = [FieldChange(text, text, {text: text})]
    report = Report(
        [
            Change(subject, Action.UPDATE, [Effect(impacts[at % 6], text)], fields, False, True)
            for at in range(changes)
        ],
        [
            Finding(
                "rwo-rolling-update", level, *subject, text, text, {}, reason=text, status=status
            )
            for status in ("new", "fixed", "waived")
            for level in ("error", "warning")
        ],
        [Blocker(subject, text, False)],
        failures=[text],
    )
    return StackReview(name=name, report=report, problems=[text])


def document(*stacks):
    return Reviews(base="origin/main", stacks=list(stacks or [stack()])).model_dump_json()


def test_the_file_holds_a_finding_as_the_release_wrote_it_and_never_its_manifest():
    written = stack()
    placed = written.report.findings[0]._replace(file="a.yaml", line=3)
    written.report.findings[0] = placed._replace(object={"stringData": {"a": "swordfish"}})
    text = document(written)
    row = ["new", "rwo-rolling-update", "error", ["data"] * 3, "data", "data", "data", "a.yaml", 3]
    assert json.loads(text)["stacks"][0]["report"]["findings"][0] == row
    assert "swordfish" not in text
    assert "unread" not in text
    written.report.findings[0] = placed
    assert Reviews.model_validate_json(text).stacks == [written]


@pytest.fixture
def comment(github, runner, tmp_path, capsys):
    github.pulls.append(pull(7))

    def run(content=document(), **changed):  # noqa: B008
        workflow_run = {
            "id": 10,
            "event": "pull_request",
            "head_sha": "a" * 40,
            "head_branch": BRANCH,
            "head_repository": FORK,
            "html_url": "http://example.test/runs/10",
            "pull_requests": [],
        }
        runner.set_event({"workflow_run": workflow_run | changed})
        if content is not None:
            (tmp_path / "review.json").write_text(content)
        return stackctl(capsys, "ci", "comment", str(tmp_path / "review.json"))

    return run


def test_one_comment_is_edited_in_place_among_pages_of_others(github, comment):
    marker = "<!-- stackctl review, run 99 -->"
    for author, body in [("someone", marker), (None, marker), (BOT, f"Other\n{marker}")] * 70:
        github.add_comment(7, author, body)
    others = json.dumps(github.comments)
    assert comment(document(stack("first"))).status == 0
    assert comment(document(stack("second"), stack("third")), id=11).status == 0
    assert github.writes == ["POST", "PATCH"]
    *untouched, ours = github.comments
    assert json.dumps(untouched) == others
    assert [it in ours["body"] for it in ("first", "second", "third")] == [False, True, True]


def test_the_file_cannot_choose_the_pull_request(github, comment):
    github.pulls += [pull(8, sha="b" * 40, base="other"), pull(9, repository={"id": 3})]
    comment(json.dumps(json.loads(document()) | {"number": 8, "base": "origin/other"}))
    assert [it["issue"] for it in github.comments] == [7]


def test_a_branch_proposed_twice_gets_the_comment_where_it_was_compared(github, comment):
    github.pulls.insert(0, pull(6, base="release"))
    comment()
    assert [it["issue"] for it in github.comments] == [7]


@pytest.mark.parametrize(
    "late", [{"id": 11, "head_sha": "0" * 40}, {"id": 9}, {"id": 11, "head_repository": None}]
)
def test_an_older_commit_or_run_leaves_the_comment_alone(github, comment, late):
    comment()
    assert comment(**late).status == 0
    assert github.writes == ["POST"]


@pytest.mark.parametrize(
    "content",
    [
        None,
        "@team",
        "[" * 10_000,
        document().replace('"warning"', '"@team"'),
        document().replace("rwo-rolling-update", "\\n\\n@team"),
        document().replace('[["data-loss","data"]]', "[]"),
        document().replace('"findings":[', '"findings":[5,'),
    ],
    ids=["missing", "not-json", "deep", "level", "rule", "no-effect", "no-finding"],
)
def test_an_unreadable_file_replaces_the_last_verdict(github, comment, content):
    github.add_comment(7, BOT, "<!-- stackctl review, run 1 -->\n## OK")
    status, _, err = comment(content)
    (only,) = github.comments
    assert (status, "## Not reviewed" in only["body"]) == (0, True)
    assert "@team" not in only["body"] + err


def test_a_large_file_is_not_read(comment, monkeypatch):
    monkeypatch.setattr(reviews, "MAX_BYTES", 10)
    assert "is larger than" in comment().err


def test_every_rule_may_be_named():
    for rule in RULES:
        Reviews.model_validate_json(document().replace("rwo-rolling-update", rule))


@pytest.mark.parametrize("token", [TOKEN, f"{TOKEN}\nx", f"{TOKEN}é"])
def test_a_refusal_fails_and_shows_no_token(github, comment, monkeypatch, token):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    github.refusal = 403
    status, out, err = comment()
    assert (status, "/repos/acme/stack/pulls" in err) == (1, True)
    assert TOKEN not in out + err


@pytest.mark.parametrize("variable", ["GITHUB_API_URL", "GITHUB_TOKEN", "GITHUB_EVENT_PATH"])
def test_nothing_has_a_default(comment, monkeypatch, variable):
    monkeypatch.delenv(variable)
    status, _, err = comment()
    assert (status, variable in err) == (2, True)


def test_the_largest_review_is_posted_with_every_verdict(github, comment):
    stacks = [stack(f"{at}{'😀' * 200}", changes=12) for at in range(MOST_STACKS)]
    assert comment(document(*stacks)).status == 0
    body = github.comments[0]["body"]
    assert len(body.encode()) <= 65_536
    assert body.count(f"itself: {verdict(stacks[0].report)}\n") == MOST_STACKS


@settings(max_examples=25)
@given(st.lists(st.integers(0, 60), min_size=1, max_size=5), st.integers(2000, 20_000))
def test_any_review_fits_with_its_verdicts(sizes, limit):
    stacks = [stack(f"s{at}", size, "é" * 40) for at, size in enumerate(sizes)]
    markdown = as_markdown(stacks, limit)
    assert len(markdown.encode()) <= limit
    assert markdown.count("- ❌ `s") == len(stacks)


def test_a_long_report_takes_no_room_from_a_short_one():
    markdown = as_markdown([stack("long", 3000), stack("short")])
    assert markdown.endswith(as_markdown([stack("short")]).partition("## `short`")[2])
    assert len(markdown.encode()) > 60_000


def test_hostile_text_stays_text():
    tokens = MarkdownIt().parse(as_markdown([stack(HOSTILE, text=HOSTILE)] * 2))
    tokens += [child for token in tokens for child in token.children or ()]
    assert not {"link_open", "image", "html_inline"} & {token.type for token in tokens}
    hostile = {it.type for it in tokens if "@team" in it.content or "<img" in it.content}
    assert hostile == {"inline", "code_inline", "fence"}
