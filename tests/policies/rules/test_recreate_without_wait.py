import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_stack.policies import UNKNOWN, check
from agent_stack.policies.config import Config
from tests.policies.builders import RECREATE, claim, mounting, rolling, waive, workload
from tests.support.manifests import stackctl
from tests.support.stacks import render_settings, settings_of, write_stack

RULE = "recreate-without-wait"
WAIT_FOR, SKIP_AWAIT = "pulumi.com/waitFor", "pulumi.com/skipAwait"
PROGRESSED = 'jsonpath={.status.conditions[?(@.type=="Progressing")].reason}=NewReplicaSetAvailable'


def count(field, value=1):
    return f"jsonpath={{.status.{field}Replicas}}" + ("" if value is None else f"={value}")


BOTH = [count("updated"), count("available")]


def recreating(wait=None, skip=None, **spec):
    deployment = workload(**{"strategy": RECREATE, **spec})
    wait = json.dumps(wait) if isinstance(wait, list) else wait
    deployment["metadata"]["annotations"] = {WAIT_FOR: wait, SKIP_AWAIT: skip}
    return deployment


def findings(*objects):
    found = check(objects, Config().for_pulumi()).findings
    return [it for it in found if RULE in (it.rule, *it.message.replace(",", " ").split())]


PASSES = {
    "new and available": recreating(BOTH),
    "new and ready": recreating([count("ready"), count("updated")]),
    "new and the condition": recreating([count("updated"), "condition=Available"], replicas=1),
    "three of each": recreating([count("updated", 3), count("ready", 3)], replicas=3),
    "no counts for one pod": recreating([count("updated", None), count("ready", None)]),
    "any new pod, all ready": recreating([count("updated", None), count("ready", 3)], replicas=3),
    "another spelling": recreating(["jsonpath={ $.status.updatedReplicas }=1", count("ready")]),
    "a third condition": recreating([*BOTH, PROGRESSED]),
    "skipAwait false": recreating(BOTH, skip="false"),
    "zero replicas": recreating(replicas=0),
    "zero replicas, skipped": recreating(skip="true", replicas=0),
    "unknown replicas": recreating(BOTH, replicas=UNKNOWN),
    "a rolling update": recreating(strategy=rolling()),
    "no strategy": workload(),
    "a StatefulSet": workload("StatefulSet"),
}
WARNS = {
    "no annotations": ("does not wait", workload(strategy=RECREATE)),
    "an empty wait": ("does not wait", recreating("")),
    "unknown replicas and no wait": ("does not wait", recreating(replicas=UNKNOWN)),
    "skipped": ("turns off every wait", recreating(skip="true")),
    "skipped despite a wait": ("turns off every wait", recreating(BOTH, skip="true")),
    "available alone": ("old pods may satisfy", recreating(count("available"))),
    "the condition alone": ("old pods may satisfy", recreating("condition=Available")),
    "Progressing": ("old pods may satisfy", recreating(PROGRESSED)),
    "an empty list": ("old pods may satisfy", recreating([])),
    "a list of numbers": ("old pods may satisfy", recreating([1])),
    "updated alone": ("new pods are ready", recreating(count("updated"))),
    "not available": (
        "new pods are ready",
        recreating([count("updated"), "condition=Available=False"]),
    ),
    "one ready of three": (
        "new pods are ready",
        recreating([count("updated", 3), count("ready", None)], replicas=3),
    ),
    "scaled up since": ("other than spec.replicas", recreating(BOTH, replicas=2)),
    "a count of zero": (
        "other than spec.replicas",
        recreating([count("updated"), count("ready", 0)], replicas=UNKNOWN),
    ),
    "an unknown wait": ("not known yet", recreating(UNKNOWN)),
    "an unknown skipAwait": ("not known yet", recreating(BOTH, skip=UNKNOWN)),
}


@pytest.mark.parametrize("case", PASSES)
def test_what_passes(case):
    assert findings(PASSES[case]) == []


@pytest.mark.parametrize("case", WARNS)
def test_what_is_warned_about(case):
    cause, deployment = WARNS[case]
    (finding,) = findings(deployment)
    assert (finding.rule, finding.level) == (RULE, "warning")
    assert cause in finding.message


@given(st.integers(1, 500), st.text())
def test_the_annotation_in_the_fix_ends_the_warning(replicas, wait):
    (finding,) = findings(recreating(wait, replicas=replicas))
    assert findings(recreating(finding.fix.split("'")[1], replicas=replicas)) == []


def test_plain_manifests_get_no_warning_and_may_keep_the_waiver():
    waived = waive(workload(strategy=RECREATE, name="waived"), RULE, "Nothing depends on it.")
    assert check([workload(strategy=RECREATE), waived]).findings == []


def test_the_rule_that_asks_for_recreate_mentions_the_wait():
    (finding,) = check([claim(), mounting()]).findings
    assert WAIT_FOR in finding.fix


@pytest.mark.parametrize("stack", ["frank", "staging", "production", "dev"])
@pytest.mark.parametrize("suspend", [False, True])
def test_our_own_workloads_wait(stack, suspend):
    rendered = render_settings(settings_of(stack, paperclip={"suspend": suspend}))
    assert findings(*rendered.objects) == []


def test_commands_warn_about_a_stack_and_not_about_its_render(tmp_path, capsys):
    patch = {"Deployment/paperclip": {"metadata": {"annotations": {SKIP_AWAIT: "true"}}}}
    old = write_stack(tmp_path / "old.yaml", settings_of("dev"))
    new = write_stack(tmp_path / "new.yaml", settings_of("dev", patches=patch))
    for stack in (old, new):
        rendered = stackctl(capsys, "render", "--config", str(stack)).out
        stack.with_suffix(".yml").write_text(rendered)

    def warns(*arguments):
        run = stackctl(capsys, *map(str, arguments))
        assert run.status == 0, run.err
        return RULE in run.out

    assert warns("check", "--config", new)
    assert warns("diff", old, new)
    assert not warns("check", new.with_suffix(".yml"))
    assert not warns("diff", old.with_suffix(".yml"), new.with_suffix(".yml"))
