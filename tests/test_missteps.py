"""Every misstep in frank's two runbooks that a manifest can show, patched back into frank.

No manifest shows the others: running the reconcile over SSH, the fields of an agent's hire, which
replica's log to read, `mise use`, and that SSH keys are copied only at boot.
"""

import re
from functools import cache, reduce
from typing import NamedTuple

import pytest

from agent_stack.policies import check
from tests.support.sandbox import POLICY_PACK
from tests.support.stacks import render_settings, settings_of


class Misstep(NamedTuple):
    rule: str
    level: str
    patches: dict
    ends: str = ""
    """The rule of one of frank's own warnings that no longer applies after these patches."""


def pod(deployment, **spec):
    return {f"Deployment/{deployment}": {"spec": {"template": {"spec": spec}}}}


def server(name, **fields):
    return pod(name, containers=[{"name": name, **fields}])


def data(name, **values):
    return {f"ConfigMap/{name}": {"data": values}}


def requiring(secret):
    sources = [{"configMapRef": {"name": "paperclip-config"}}, {"secretRef": {"name": secret}}]
    return server("paperclip", envFrom=sources)


SERVICE_ONLY = "paperclip-lb.paperclip-system.svc.cluster.local,192.168.55.212"
OPENROUTER = {"secretKey": "OPENAI_API_KEY", "remoteRef": {"key": "OPENROUTER_API_KEY"}}

# The missteps of one batch can be made at the same time, so the engine runs once for each batch.
FIRST = {
    "Paperclip fits in 1Gi": Misstep(
        "memory-limit-below-floor",
        "warning",
        server("paperclip", resources={"limits": {"memory": "1Gi"}}),
    ),
    "a rolling update works on an RWO claim": Misstep(
        "rwo-rolling-update", "error", {"Deployment/paperclip": {"spec": {"strategy": None}}}
    ),
    "the allow-list can lose the UI's host": Misstep(
        "host-allowlist-incomplete",
        "error",
        data(
            "paperclip-config",
            PAPERCLIP_ALLOWED_HOSTNAMES=SERVICE_ONLY,
            PAPERCLIP_PUBLIC_URL="http://192.168.55.212:3100",
        ),
        ends="secure-cookie-over-http",
    ),
    "a feature's Secret can be required": Misstep(
        "required-feature-secret", "warning", requiring("paperclip-brave")
    ),
    "sidecars can share a PID namespace": Misstep(
        "s6-shared-pid-namespace", "error", pod("ruflo", shareProcessNamespace=True)
    ),
    "OPENAI_API_KEY is the OpenRouter key": Misstep(
        "gateway-wrong-key", "error", {"ExternalSecret/ruflo-llm": {"spec": {"data": [OPENROUTER]}}}
    ),
    "the reconcile installs every section": Misstep(
        "inventory-section-ignored",
        "warning",
        data("ruflo-shell-inventory", **{"inventory.yaml": "uv: [hermes-agent]"}),
    ),
}
SECOND = {
    "a retired Secret can be deleted while it is required": Misstep(
        "dangling-reference", "warning", requiring("paperclip-anthropic")
    ),
    "the public URL can stand in for the allow-list": Misstep(
        "host-allowlist-incomplete",
        "warning",
        data("paperclip-config", PAPERCLIP_ALLOWED_HOSTNAMES=SERVICE_ONLY),
    ),
    "a probe of / is safe": Misstep(
        "probe-wrong-target", "warning", server("ruflo", readinessProbe={"httpGet": {"path": "/"}})
    ),
    "Ruflo keeps its data in PostgreSQL": Misstep(
        "database-url-ignored",
        "warning",
        server("ruflo", env=[{"name": "DATABASE_URL", "value": "postgres://ruflo@db/ruflo"}]),
    ),
    "Ruflo needs no volume at /app/db": Misstep(
        "state-path-not-persisted",
        "error",
        server("ruflo", volumeMounts=[{"mountPath": "/app/db", "$patch": "delete"}]),
    ),
}
MISSTEPS = FIRST | SECOND


def combine(first, second):
    """Two patches as one. Unlike a merge, this keeps what they say to delete."""
    if isinstance(first, dict):
        return first | {key: combine(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list):  # always the one container, by name
        return [combine(*first, *second)]
    return second


def verdicts(patches):
    objects = render_settings(settings_of("frank") | {"patches": patches}).objects
    return sorted((finding.rule, finding.level) for finding in check(objects).findings)


@cache
def healthy():
    return verdicts({})


def expected_after(*missteps):
    ended = {each.ends for each in missteps}
    standing = [(rule, level) for rule, level in healthy() if rule not in ended]
    return sorted([*standing, *((each.rule, each.level) for each in missteps)])


def test_frank_itself_has_no_error_and_two_known_warnings():
    known = ("local-traffic-under-l2", "secure-cookie-over-http")
    assert healthy() == [(rule, "warning") for rule in known]


@pytest.mark.parametrize("misstep", MISSTEPS.values(), ids=MISSTEPS)
def test_a_misstep_is_caught_offline_by_its_rule_alone(misstep):
    assert verdicts(misstep.patches) == expected_after(misstep)


@pytest.mark.parametrize("batch", [FIRST, SECOND], ids=["first", "second"])
def test_the_engine_gives_the_same_verdicts(sandbox, batch):
    patches = reduce(combine, (misstep.patches for misstep in batch.values()))
    program = sandbox.project("frank")
    program.edit(lambda config: config.update({"agent-stack:patches": patches}))
    preview = program.preview(*POLICY_PACK, check=False)

    reported = sorted(
        (re.sub("-(stack|warning)$", "", policy), "error" if level == "mandatory" else "warning")
        for level, policy in re.findall(r"\[(mandatory|advisory)\] +(\S+)", preview.output)
    )
    assert reported == expected_after(*batch.values()) == verdicts(patches), preview.output
    assert preview.returncode != 0
