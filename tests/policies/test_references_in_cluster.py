"""The rules about references agree with the sandbox on which pods start.

Admission and scheduling are Kubernetes' own. The kubelet and External Secrets are stand-ins.
"""

from agent_stack.policies import check
from agent_stack.policies.config import Config
from tests.policies.wiring import keyed, whole
from tests.support.sandbox import condition, wait_for
from tests.support.workloads import container, deployment, mounting, secret

DANGLING, MISSING_KEY = "dangling-reference", "missing-key"


def named(name, **fields):
    return {"metadata": {"name": name}, **fields}


def given(**fields):
    return {"containers": [container(**fields)]}


def templated(name, merge_policy):
    template = {"mergePolicy": merge_policy, "data": {"url": "db://{{ .token }}"}}
    spec = {
        "secretStoreRef": {"name": "store"},
        "data": [{"secretKey": "token", "remoteRef": {"key": "TOKEN"}}],
        "target": {"template": template},
    }
    return named(name, apiVersion="external-secrets.io/v1", kind="ExternalSecret", spec=spec)


def reading_token(name):
    return given(env=[keyed("token", name=name)])


STORE = {"provider": {"fake": {"data": [{"key": "TOKEN", "value": "x"}]}}}
SOURCES = [
    secret("keys", other="x"),
    named("store", apiVersion="external-secrets.io/v1", kind="SecretStore", spec=STORE),
    templated("merged", "Merge"),
    templated("replaced", "Replace"),
]
# Each pod, the rule that should object to it, and what the cluster then says.
CASES = {
    "present": (given(envFrom=[whole()]), None, ""),
    "optional": (given(envFrom=[whole(name="absent", optional=True)]), None, ""),
    "merged": (reading_token("merged"), None, ""),
    "no-secret": (given(envFrom=[whole(name="absent")]), DANGLING, 'secret "absent" not found'),
    "no-claim": (mounting("absent"), DANGLING, 'persistentvolumeclaim "absent" not found'),
    "no-account": ({"serviceAccountName": "absent"}, DANGLING, 'account "absent" not found'),
    "no-key": (reading_token("keys"), MISSING_KEY, "key token in Secret {}/keys"),
    "replaced": (reading_token("replaced"), MISSING_KEY, "key token in Secret {}/replaced"),
}


def test_the_pods_that_the_rules_object_to_are_those_that_do_not_start(sandbox):
    namespace = sandbox.namespace()
    objects = [
        *SOURCES,
        *(deployment(name, "Recreate", **pod) for name, (pod, _, _) in CASES.items()),
    ]
    home = named(namespace, apiVersion="v1", kind="Namespace")
    findings = check([home, *objects], Config(default_namespace=namespace)).findings
    objected = {finding.name: finding.rule for finding in findings}
    assert objected == {name: rule for name, (_, rule, _) in CASES.items() if rule}

    def available():
        listed = sandbox.list("deployments", namespace)
        ready = (each for each in listed if condition(each, "Available").get("status") == "True")
        return {each["metadata"]["name"] for each in ready}

    def unexplained():
        said = sandbox.warnings(namespace)
        return [cause for _, _, cause in CASES.values() if cause.format(namespace) not in said]

    sandbox.apply(*objects, namespace=namespace)
    wait_for(lambda: not unexplained())
    wait_for(lambda: available() == CASES.keys() - objected.keys())
