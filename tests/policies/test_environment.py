import pytest

from agent_stack.policies import UNKNOWN
from agent_stack.policies.config import Config
from agent_stack.policies.kube.index import Index
from agent_stack.policies.kube.pods.environment import Environment, State
from tests.policies.builders import manifest, workload

SETTINGS = manifest("v1", "ConfigMap", "settings", data={"PORT": "80", "RAW": "$(PORT)"})
TOKEN = manifest("v1", "Secret", "token", stringData={"TOKEN": "hunter2"})


def environment(env=None, env_from=None, others=(SETTINGS, TOKEN), config=None):
    index = Index(config or Config())
    for other in others:
        index.add(other)
    container = {"name": "app", "env": env, "envFrom": env_from}
    subject = index.add(workload(pod={"containers": [container]}))
    return Environment(subject, subject.containers[0], index)


def literal(name, value):
    return {"name": name, "value": value}


def keyed(kind, name, key, **rest):
    return {"name": "PORT", "valueFrom": {f"{kind}KeyRef": {"name": name, "key": key, **rest}}}


def whole(kind, name, **rest):
    return {f"{kind}Ref": {"name": name}, **rest}


FROM_SETTINGS = whole("configMap", "settings")


@pytest.mark.parametrize(
    ("env", "env_from", "state", "value"),
    [
        (None, None, State.UNSET, None),
        ([{"name": "PORT"}], None, State.KNOWN, ""),
        ([literal("PORT", "1"), literal("PORT", "2")], [FROM_SETTINGS], State.KNOWN, "2"),
        ([literal("PORT", UNKNOWN)], None, State.HIDDEN, None),
        ([literal(UNKNOWN, "1")], None, State.POSSIBLE, None),
        (UNKNOWN, [FROM_SETTINGS], State.HIDDEN, None),
        (None, UNKNOWN, State.POSSIBLE, None),
        (None, [whole("configMap", UNKNOWN)], State.POSSIBLE, None),
        (None, [FROM_SETTINGS, whole("secret", "token")], State.KNOWN, "80"),
        (None, [whole("secret", "absent"), FROM_SETTINGS], State.KNOWN, "80"),
        (None, [FROM_SETTINGS, whole("secret", "absent")], State.HIDDEN, None),
        (None, [whole("secret", "absent")], State.POSSIBLE, None),
        (None, [whole("secret", "absent", prefix="DB_")], State.UNSET, None),
        (None, [whole("configMap", "settings", prefix="DB_")], State.UNSET, None),
        ([keyed("configMap", "settings", "PORT")], None, State.KNOWN, "80"),
        ([keyed("configMap", "absent", "PORT")], None, State.HIDDEN, None),
        ([keyed("configMap", "absent", "PORT", optional=True)], None, State.POSSIBLE, None),
        ([keyed("secret", "token", "x", optional=True)], [FROM_SETTINGS], State.KNOWN, "80"),
        ([keyed("secret", "token", "TOKEN")], None, State.HIDDEN, None),
        ([{"name": "PORT", "valueFrom": {"fieldRef": {}}}], None, State.HIDDEN, None),
        ([literal("A", "4"), literal("PORT", "$(A)$(A)")], None, State.KNOWN, "44"),
        ([literal("PORT", "$(PORT)80")], [FROM_SETTINGS], State.KNOWN, "8080"),
        ([literal("PORT", "$(RAW) $$(RAW)")], [FROM_SETTINGS], State.KNOWN, "$(PORT) $(RAW)"),
        ([literal("PORT", "$(A)"), literal("A", "4")], None, State.HIDDEN, None),
    ],
)
def test_a_variable_is_worked_out_in_the_kubelets_order(env, env_from, state, value):
    assert environment(env, env_from)["PORT"][:2] == (state, value)


def test_a_prefix_renames_every_key():
    variables = environment(None, [whole("configMap", "settings", prefix="DB_")])
    assert variables["DB_PORT"].value == "80"


def test_a_value_that_an_unseen_source_may_replace_is_only_presumed():
    assert environment(None, [FROM_SETTINGS, whole("secret", "absent")])["PORT"].presumed == "80"


def test_a_secrets_value_is_never_read():
    variable = environment(None, [whole("secret", "token")])["TOKEN"]
    assert (variable.value, variable.presumed, variable.secret) == (None, None, ("token", "TOKEN"))


def test_arguments_see_every_variable():
    assert environment([literal("A", "1")], [FROM_SETTINGS]).expand("$(A):$(PORT)") == "1:80"


def test_values_that_double_each_other_stop_growing():
    env = [literal("A", "x"), *[literal("A", "$(A)$(A)")] * 80]
    assert environment(env)["A"].state is State.HIDDEN
