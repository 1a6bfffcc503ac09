"""One list of credentials, for the commands that hide them and the settings that refuse them."""

import pytest

from agent_stack.components.core.credentials import pasted_secrets
from agent_stack.components.core.patches import merge
from stackctl.changes import FORMATS
from stackctl.live.redaction import redact
from tests.support.changes import config_map, diff, env, in_container, in_pod, named
from tests.support.workloads import deployment

MARK = "EXAMPLE"
FILL = MARK + "X" * 9  # No digit, so that none of these is hidden merely for looking random.

UNMISTAKABLE = {
    "OpenAI": f"sk-{FILL}",
    "GitHub": f"ghp_{FILL}XXXX",
    "GitHub, fine-grained": f"github_pat_{FILL}XXXX",
    "GitLab": f"glpat-{FILL}XXXX",
    "Slack": f"xoxb-{FILL}",
    "AWS": f"AKIA{FILL}",
    "AWS, temporary": f"ASIA{FILL}",
    "Resend": f"re_XXXXXXXX_{FILL}",
    "JSON Web Token": f"eyJ{FILL}.eyJ{FILL}.{FILL}",
    "Telegram": f"123456789:{FILL}-{FILL}-X",
    "Telegram, in a URL": f"https://api.telegram.org/bot123456789:{FILL}-{FILL}-X/getMe",
    "PEM": f"-----BEGIN RSA PRIVATE KEY-----\n{MARK}\n-----END RSA PRIVATE KEY-----",
    "URL": f"postgres://me:{MARK}@db/shop",
}
SUSPICIOUS = {
    "assignment": f"passphrase={MARK}",
    "short name": f"dsn: {MARK}",
    "nested name": f"auth: password: {MARK}",
    "JSON": f'{{"api key": "two {MARK} words"}}',
    "YAML block": f"password: |\n  {MARK}",
    "XML": f"<token>{MARK}</token>",
    "flag": f"run --db-pass {MARK}",
    "Redis": f"requirepass {MARK}1",
    "header": f"Bearer {MARK}",
    "header, in lower case": f"bearer {MARK}",
    "login header": f"Basic dXNl{MARK}z",
    "LiteLLM": f"sk-1{MARK}",
    "shell default": f"${{VALUE:-sk-{FILL}}}",
    "webhook": f"https://hooks.example.test/services/T0/B0/{FILL}a1b2c3d4",
    "shortened key": f"sk-...{MARK}",
    "random": f"{FILL}1234",
    "base64": f"{FILL}+1+{FILL}==",
}
CREDENTIALS = UNMISTAKABLE | SUSPICIOUS
HARMLESS = [
    "http://litellm.litellm.svc:4000/v1",
    'password authentication failed for user "paperclip"',
    "disk-pressure",
    "Asia/Tokyo",
    "asia-southeast1",
    "gke-asia-southeast1-a",
    "pvc-0b5e7a1c-3f2d-4c8e-9a6b-1d2e3f4a5b6c",
]
HEX = "0123456789abcdef" * 4
# The doctor may hide these, since a log is free text. In a report they are what gets reviewed.
ORDINARY = [
    "Basic plan",
    "a basic installation with basic HTTP auth",
    "send a bearer token",
    "sk-learn",
    "shop-sk-deployment-config",
    "arn:aws:sqs:eu-west-1:123456789012:orders-that-wait-for-a-second-payment-attempt",
]
IDENTIFIERS = [
    f"--sidecar=registry.test/app@sha256:{HEX}",
    f"https://git.test/shop/commit/{HEX[:40]}",
    f"{HEX[:32]}-1.elb.example.test",
    "AmazonEC2ContainerRegistryReadOnly",
    "AgentStackSecretNotSyncing2",
    "ciliuml2announcementpolicies",
]
WEB = deployment()


def printed_by_diff(text):
    """The report for each kind of place that the text might be in, under a harmless name."""
    pairs = [
        (WEB, merge(WEB, env(NOTE=text))),
        (WEB, merge(WEB, in_container(args=["serve", text]))),
        (WEB, merge(WEB, {"metadata": {"annotations": {"note": text}}})),
        (config_map(), config_map(note=text)),
        (named("a.test/v1", "Thing"), named("a.test/v1", "Thing", spec={"note": text})),
    ]
    return [FORMATS["json"](diff(old, new)) for old, new in pairs]


def is_refused(text):
    return bool(list(pasted_secrets({"paperclip": {"env": {"NOTE": text}}})))


@pytest.mark.parametrize("text", CREDENTIALS.values(), ids=CREDENTIALS)
def test_diff_and_doctor_both_hide_it(text):
    assert MARK not in redact(f"failed with {text} at last", ())
    for report in printed_by_diff(text):
        assert "(redacted)" in report
        assert MARK not in report


@pytest.mark.parametrize("name", CREDENTIALS)
def test_settings_refuse_it_only_if_it_is_unmistakable(name):
    assert is_refused(CREDENTIALS[name]) == (name in UNMISTAKABLE)


@pytest.mark.parametrize("text", HARMLESS)
def test_nothing_hides_or_refuses_ordinary_text(text):
    assert (redact(text, ()), is_refused(text)) == (text, False)
    assert not any("(redacted)" in report for report in printed_by_diff(text))


@pytest.mark.parametrize("form", ["postgres://me:{}@db", "password={}", "Bearer {}"])
def test_a_reference_to_a_variable_is_one_only_in_a_manifest(form):
    text = form.format(f"$({MARK})")
    assert not is_refused(text)
    assert all(MARK in report for report in printed_by_diff(text))
    assert MARK not in redact(text, ())


@pytest.mark.parametrize(
    "message",
    [
        "references non-existent secret key: {}",
        "error retrieving secret at .data[0], key: {}, err: not found",
        "spec.volumes[0].secret.secretName: Required value: {}",
    ],
)
def test_the_name_of_a_key_is_evidence_unless_it_is_a_credential(message):
    assert redact(message.format("API_TOKEN"), ()) == message.format("API_TOKEN")
    assert MARK not in redact(message.format(UNMISTAKABLE["OpenAI"]), ())


@pytest.mark.parametrize("text", ORDINARY)
def test_diff_shows_text_that_only_starts_like_a_credential(text):
    assert all(text in report for report in printed_by_diff(text))


@pytest.mark.parametrize("text", IDENTIFIERS)
def test_an_identifier_is_shown_except_in_a_variable(text):
    # In a variable, an argument, an annotation, a ConfigMap and a custom resource.
    assert [text in it for it in printed_by_diff(text)] == [False, True, True, False, True]


@pytest.mark.parametrize("key", ["checksum/config", "zoneID", "caBundle", "volumeHandle", "note"])
def test_random_text_is_shown_only_under_a_name_that_explains_it(key):
    report = diff(WEB, merge(WEB, {"metadata": {"annotations": {key: HEX}}}))
    assert report.changes[0].fields[0].new == ("(redacted)" if key == "note" else HEX)


@pytest.mark.parametrize("mapping", ["labels", "matchLabels", "encryptedData"])
def test_labels_and_ciphertext_are_shown(mapping):
    thing = named("a.test/v1", "Thing")
    assert diff(thing, thing | {"spec": {mapping: {"a": HEX}}}).changes[0].fields[0].new == HEX


def test_a_volume_that_moves_is_a_loss_even_if_both_places_are_hidden():
    def on(folder):
        volume = {"name": "data", "hostPath": {"path": f"/srv/token={folder}"}}
        mount = {"name": "data", "mountPath": "/data"}
        pod = merge(in_container(volumeMounts=[mount]), in_pod(volumes=[volume]))
        return merge(merge(WEB, pod), env(PGDATA="/data/pg"))

    report = diff(on("a"), on(MARK))
    assert report.impact == "data-loss"
    assert MARK not in FORMATS["json"](report)
