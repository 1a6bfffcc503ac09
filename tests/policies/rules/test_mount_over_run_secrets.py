import pytest

from tests.policies.builders import manifest
from tests.policies.networking import RuleUnderTest, app, container

rule = RuleUnderTest("mount-over-run-secrets")


def mounting(path="/run/secrets", source="secret", read_only=None, **pod):
    mount = {"name": "keys", "mountPath": path, "readOnly": read_only}
    volumes = [{"name": "keys", source: {}}]
    return app("web", container(volumeMounts=[mount]), pod={"volumes": volumes, **pod})


def account(name, token):
    return manifest("v1", "ServiceAccount", name, automountServiceAccountToken=token)


CASES = {
    "a Secret": ("error", mounting()),
    "the other path, with a slash": ("error", mounting("/var/run/secrets/")),
    "a read-only mount": ("error", mounting(source="emptyDir", read_only=True)),
    "an account at hand": ("error", mounting(serviceAccountName="web"), account("web", None)),
    "the pod overrides its account": (
        "error",
        mounting(automountServiceAccountToken=True),
        account("default", False),
    ),
    "a writable volume": ("warning", mounting(source="emptyDir")),
    "an unseen account": ("warning", mounting(serviceAccountName="web")),
    "a subfolder": ("pass", mounting("/run/secrets/app")),
    "no token": ("pass", mounting(automountServiceAccountToken=False)),
    "an account with no token": ("pass", mounting(), account("default", False)),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    expected, *objects = CASES[case]
    assert rule(*objects) == expected


def test_an_account_that_has_not_arrived_yet_does_not_block():
    assert not rule.blocks_on_arrival(mounting(), account("default", False))
