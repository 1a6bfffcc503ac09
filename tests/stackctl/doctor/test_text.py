"""What is read out of logs, and what is kept out of reports."""

import base64
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stackctl.doctor.checks.litellm import REFUSED
from stackctl.doctor.findings import Finding
from stackctl.doctor.report import as_text
from stackctl.live.redaction import redact, secret_values


@pytest.mark.parametrize(
    "line",
    [
        "cannot reach postgres://paperclip:hunter2@db:5432/paperclip",
        "cannot reach postgres://paperclip:x@y/hunter2@db:5432/paperclip",
        "Authorization: Bearer hunter2",
        "Received API Key = sk-...hunter2, Key Hash",
        'config {"password": "two hunter2 words"}',
        "OPENAI_API_KEY=hunter2",
        "GET /bot123456789:hunter2AAAAAAAAAAAAAAAAAAAAAAAAAAAA/send",
        "x" * 280 + " hunter2" + "a" * 40,
    ],
)
def test_a_credential_that_is_in_no_secret_is_hidden(line):
    assert "hunter2" not in redact(line, ())


@pytest.mark.parametrize(
    "line",
    [
        "error processing spec.data[0] (key: PAPERCLIP_AUTH_SECRET), err: Secret does not exist",
        'password authentication failed for user "paperclip"',
        "GET http://litellm.litellm.svc:4000/models: 401",
    ],
)
def test_evidence_is_left_alone(line):
    assert redact(line, ()) == line


@given(st.text("XYZ/@ +=é", min_size=6).map(lambda it: f"Q{it}Q"), st.text(max_size=400))
def test_no_form_of_a_secret_and_no_control_character_gets_through(value, before):
    encoded = base64.b64encode(value.encode()).decode()
    values = secret_values([{"data": {"key": encoded}}])
    for form in value, encoded, quote(value, safe=""):
        shown = redact(f"{before} {form}", values)
        assert form not in shown
        assert shown.isprintable()


@pytest.mark.parametrize(
    ("line", "is_refusal"),
    [
        ("Failed to fetch http://litellm:4000/models: 401 Unauthorized", True),
        ('{"status":401,"msg":"Authentication Error, Invalid proxy server token passed"}', True),
        ("12:00:03.401 loaded 9 models", False),
        ("loaded models in 401ms", False),
        ("GET /api/v2/user 401", False),
    ],
)
def test_only_a_401_about_models_is_put_down_to_litellm(line, is_refusal):
    assert bool(REFUSED.search(line)) == is_refusal


def test_the_checks_that_pass_are_counted_and_not_listed():
    results = [("drift", "a", "ok"), ("drift", "b", "ok"), ("volume", "a", "ok")]
    findings = [Finding(*each, "Why.") for each in (*results, ("volume", "b", "warning"))]
    assert as_text(findings).splitlines()[-2:] == [
        "1 check passed. `--format json` lists every result.",
        "Failed: 0. Warnings: 1.",
    ]
