"""What holds for all the rules about references, variables and secrets together."""

import copy
from collections import Counter
from functools import reduce
from operator import getitem

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_stack.policies import check
from agent_stack.policies.arrivals import Arrivals
from agent_stack.policies.checker import Checker
from agent_stack.policies.config import Config
from tests.policies.networking import app, balancer, container, env, namespace
from tests.policies.test_checker import JUNK, places
from tests.policies.wiring import (
    HOST,
    config_map,
    external,
    http_route,
    in_front,
    ingress,
    ingress_route,
    keyed,
    paperclip,
    reading,
    secret,
    whole,
)

SECRET_TEXT = "hunter2"
TEMPLATE = {"template": {"data": {"OPENAI_API_KEY": "{{ .key }}", "LATER": SECRET_TEXT}}}
TANGLE = [
    namespace(),
    paperclip(whole("configMap", "settings"), whole(name="more"), BETTER_AUTH_SECRET=SECRET_TEXT),
    config_map(
        PAPERCLIP_ALLOWED_HOSTNAMES=f"{SECRET_TEXT}:443",
        PAPERCLIP_PUBLIC_URL=f"https://{SECRET_TEXT}.example.test",
        PAPERCLIP_SECRETS_MASTER_KEY=SECRET_TEXT,
        TRUST_PROXY=f"uniquelocal,{SECRET_TEXT}",
    ),
    secret("more", token=SECRET_TEXT),
    external(target=TEMPLATE, key="OPENROUTER_API_KEY"),
    reading(
        *env(A=f"{SECRET_TEXT}$(LATER)", LATER="", OPENAI_BASE_URL="http://litellm.apps.svc"),
        keyed("absent", name="more"),
        whole(),
    ),
    app("caller", container(args=[f"http://{SECRET_TEXT}@paperclip.apps.svc"])),
    in_front(),
    balancer("direct", "192.0.2.1", {"port": 3100}, selector={"app": "paperclip"}),
    ingress(f"other.{HOST}"),
    http_route(),
    ingress_route(),
]


def test_no_finding_quotes_a_value():
    findings = check(TANGLE).findings
    assert len({finding.rule for finding in findings}) >= 8
    assert not [it for it in findings if SECRET_TEXT in it.message + it.fix]


@settings(max_examples=50)
@given(st.permutations(TANGLE), st.integers(0, 3))
def test_any_order_of_arrival_gives_the_verdicts_of_check(shuffled, left_out):
    objects, arrivals = shuffled[left_out:], Arrivals(Config())
    verdicts = [it for at, each in enumerate(objects) for it in arrivals.admit(str(at), each)]
    streamed = [verdict.finding for verdict in verdicts + arrivals.conclude()]
    assert Counter(it[:5] for it in streamed) == Counter(it[:5] for it in check(objects).findings)


@settings(max_examples=150)
@given(st.sampled_from(list(places(TANGLE))[1:]), st.sampled_from(JUNK))
def test_no_value_anywhere_crashes_a_rule(path, junk):
    objects = copy.deepcopy(TANGLE)
    reduce(getitem, path[:-1], objects)[path[-1]] = junk
    assert not [it.message for it in check(objects).findings if "the rule failed" in it.message]


def test_an_arrival_does_not_reopen_the_workloads_of_its_namespace(monkeypatch):
    checked = []
    original = Checker.findings_on
    monkeypatch.setattr(Checker, "findings_on", lambda *args: checked.append(1) or original(*args))
    arrivals = Arrivals(Config())
    users = [app(f"u{n}", container(envFrom=[whole(name="absent")])) for n in range(30)]
    for at, each in enumerate([*users, *(secret(f"s{n}") for n in range(30))]):
        arrivals.admit(str(at), each)
    assert len(checked) == 60
