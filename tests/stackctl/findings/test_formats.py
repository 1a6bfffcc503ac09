import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_stack.policies.rules import RULES
from stackctl.findings import FORMATS, Located, Results
from stackctl.manifests import Problem

SARIF = jsonschema.Draft4Validator(
    json.loads((Path(__file__).parent / "schema" / "sarif-2.1.0.json").read_text())
)
RULE = "rwo-rolling-update"
ERROR = Located(RULE, "error", "Deployment", "shop", "web", "It sticks.", "Recreate.", "a.yaml", 8)
WAIVED = ERROR._replace(namespace=None, line=20, reason="one node")
RESULTS = Results([ERROR], [WAIVED], [Problem("b.yaml", 3, "broken")], 2, 2, ["values.yaml"])
NOTHING = Results([], [], [], 1, 1, [])


def with_text(text):
    finding = ERROR._replace(name=text, message=text, fix=text, file=text)
    return Results([finding], [finding._replace(reason=text)], [Problem(text, 1, text)], 1, 1, [])


def sarif_run(results):
    return json.loads(FORMATS["sarif"](results))["runs"][0]


def test_text_gives_place_cause_fix_waivers_and_counts():
    assert FORMATS["text"](RESULTS) == (
        f"a.yaml:8: error: {RULE}\n  It sticks.\n  fix: Recreate.\n\n"
        f"a.yaml:20: waived: {RULE}\n  It sticks.\n  reason: one node\n\n"
        "Checked 2 objects in 2 files: 1 error, 0 warnings, 1 waived, 1 problem reading the input."
        " Skipped 1 file with no manifest.\n"
    )


def test_json_keeps_its_contract():
    finding = {
        "rule": RULE,
        "level": "error",
        "kind": "Deployment",
        "namespace": "shop",
        "name": "web",
        "message": "It sticks.",
        "fix": "Recreate.",
        "file": "a.yaml",
        "line": 8,
    }
    assert json.loads(FORMATS["json"](RESULTS)) == {
        "findings": [finding],
        "waived": [{**finding, "namespace": None, "line": 20, "reason": "one node"}],
        "problems": [{"file": "b.yaml", "line": 3, "message": "broken"}],
        "skipped": ["values.yaml"],
        "counts": {
            "objects": 2,
            "files": 2,
            "errors": 1,
            "warnings": 0,
            "waived": 1,
            "problems": 1,
            "skipped": 1,
        },
    }


def test_github_gives_one_annotation_for_each_problem_finding_and_waiver():
    assert FORMATS["github"](RESULTS).splitlines()[:-1] == [
        "::error file=b.yaml,line=3,title=unreadable manifest::broken",
        f"::error file=a.yaml,line=8,title={RULE}%3A Deployment shop/web"
        "::It sticks.%0AFix: Recreate.",
        f"::notice file=a.yaml,line=20,title={RULE}%3A Deployment web::Waived: one node",
    ]


def test_a_name_cannot_add_a_property_or_a_line_to_a_github_command():
    line = FORMATS["github"](with_text("a,line=1::%0A\n::stop-commands::x")).splitlines()[0]
    assert line.startswith(
        "::error file=a%2Cline=1%3A%3A%250A\\n%3A%3Astop-commands%3A%3Ax,line=1,"
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.text(st.characters() | st.sampled_from("\n\r\x1b\x9b\u202e\u2028\ud800")))
def test_no_text_adds_a_line_or_a_control_character(text):
    for name in ("text", "github"):
        output = FORMATS[name](with_text(text))
        assert output.replace("\n", "").isprintable()
        assert output.count("\n") == FORMATS[name](with_text("a")).count("\n")


@pytest.mark.parametrize(
    "results",
    [RESULTS, NOTHING, NOTHING._replace(findings=[ERROR._replace(rule=rule) for rule in RULES])],
    ids=["mixed", "clean", "every rule"],
)
def test_sarif_is_valid(results):
    SARIF.validate(json.loads(FORMATS["sarif"](results)))


def test_the_sarif_schema_can_refuse():
    wrong = NOTHING._replace(findings=[ERROR._replace(line=0)])
    assert not SARIF.is_valid(json.loads(FORMATS["sarif"](wrong)))


def test_sarif_carries_rule_pages_waivers_and_problems():
    run = sarif_run(RESULTS)
    (error,), (waived,) = run["results"], run["properties"]["waived"]
    assert run["tool"]["driver"]["rules"][error["ruleIndex"]]["help"]["text"] == RULES[RULE].page
    assert "suppressions" not in error
    assert waived["suppressions"] == [{"kind": "inSource", "justification": "one node"}]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_a_waived_finding_is_no_sarif_result_and_so_opens_no_alert():
    assert sarif_run(NOTHING._replace(waived=RESULTS.waived))["results"] == []


def test_sarif_paths_are_relative_uris_and_names_are_not_links():
    finding = ERROR._replace(file=str(Path.cwd() / "my app#1.yaml"), message="[a](b) {0}")
    (result,) = sarif_run(NOTHING._replace(findings=[finding]))["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20app%231.yaml"},
        "region": {"startLine": 8},
    }
    assert result["message"]["text"].startswith("[a] (b) {{0}}")
