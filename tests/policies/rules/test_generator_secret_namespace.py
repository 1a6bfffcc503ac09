import pytest

from tests.policies.builders import manifest
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import external, secret

rule = RuleUnderTest("generator-secret-namespace")
API = "generators.external-secrets.io/v1alpha1"


def generator(kind="ClusterGenerator", **reference):
    auth = {"privateKey": {"secretRef": {"name": "keys", "key": "pem", **reference}}}
    return manifest(
        API, kind, "github", None if kind == "ClusterGenerator" else "apps", spec={"auth": auth}
    )


def user(kind="ClusterGenerator"):
    return external(
        "token", data_from=[{"sourceRef": {"generatorRef": {"kind": kind, "name": "github"}}}]
    )


FAR = generator(namespace="platform")


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([user(), FAR], "warning"),
        ([user(), FAR, secret(namespace="platform")], "warning"),
        (
            [user("GithubAccessToken"), generator("GithubAccessToken", namespace="platform")],
            "warning",
        ),
        ([user(), FAR, secret()], "pass"),
        ([user(), FAR, external(pem="PEM")], "pass"),
        ([user(), generator()], "pass"),
        ([user(), generator(namespace="apps")], "pass"),
        ([user()], "pass"),
    ],
)
def test_the_secret_is_looked_for_beside_the_external_secret(objects, verdict):
    assert rule(*objects) == verdict
