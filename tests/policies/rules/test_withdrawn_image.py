import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.images import BITNAMI, OTHER, before, running
from tests.policies.networking import RuleUnderTest, container

rule = RuleUnderTest("withdrawn-image")
GONE = "bitnami/postgresql:16.2.0"
CASES = {
    "the implied registry": ("error", running(GONE)),
    "the registry spelt out": ("error", running(f"docker.io/{GONE}")),
    "another name for it": ("error", running(f"registry-1.docker.io/{GONE}")),
    "the exporter alone": (
        "error",
        running(BITNAMI, container(image="bitnami/postgres-exporter:0.15")),
    ),
    "an init container": ("error", running(OTHER, pod=before("bitnami/os-shell:12"))),
    "a CronJob": ("error", running("bitnami/kubectl:1.30", kind="CronJob")),
    "beside an image not known yet": ("error", running(UNKNOWN, container(image=GONE))),
    "latest may remain": ("warning", running("bitnami/postgresql")),
    "a digest may remain": ("warning", running(f"{GONE}@sha256:{'a' * 64}")),
    "the legacy copy": ("pass", running("bitnamilegacy/postgresql:16.2.0")),
    "another registry": ("pass", running(f"registry.example.test/{GONE}")),
    "Sealed Secrets stayed": ("pass", running("bitnami/sealed-secrets-controller:0.31.0")),
    "perhaps never pulled": ("pass", running(GONE, imagePullPolicy=UNKNOWN)),
    "never pulled": ("pass", running(GONE, imagePullPolicy="Never")),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level
