import copy

import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.images import BITNAMI, POSTGRES, SCRATCH, running, secured, storing
from tests.policies.networking import RuleUnderTest
from tests.support.stacks import render_stack

rule = RuleUnderTest("image-group-dropped")
OWN_GROUP = secured(runAsUser=1001, runAsGroup=1001)
HOME = "/opt/bitnami/postgresql"


def mounted(*folders, **options):
    mounts = [{"name": "scratch", "mountPath": f"{HOME}/{it}", **options} for it in folders]
    pod = {"volumes": [{"name": "scratch", **SCRATCH}]}
    return running(BITNAMI, pod=pod, volumeMounts=mounts, **OWN_GROUP)


CASES = {
    "its own group": ("error", running(BITNAMI, **OWN_GROUP)),
    "on the pod": ("error", running(BITNAMI, pod=OWN_GROUP)),
    "with fsGroup of its own": ("error", running(BITNAMI, pod=secured(fsGroup=1001), **OWN_GROUP)),
    "no runAsGroup": ("pass", running(BITNAMI, **secured(runAsUser=1001))),
    "group 0 over the pod's": ("pass", running(BITNAMI, pod=OWN_GROUP, **secured(runAsGroup=0))),
    "fsGroup 0": ("pass", running(BITNAMI, pod=secured(fsGroup=0), **OWN_GROUP)),
    "supplemental": ("pass", running(BITNAMI, pod=secured(supplementalGroups=[0]), **OWN_GROUP)),
    "root": ("pass", running(BITNAMI, **secured(runAsUser=0, runAsGroup=1001))),
    "an unknown group": ("pass", running(BITNAMI, **secured(runAsGroup=UNKNOWN))),
    "both folders mounted": ("pass", mounted("conf", "tmp")),
    "a mount above them": ("pass", storing(BITNAMI, HOME, **OWN_GROUP)),
    "one folder mounted": ("error", mounted("conf")),
    "mounted read-only": ("error", mounted("conf", "tmp", readOnly=True)),
    "a client": ("pass", running(BITNAMI, command=["psql"], **OWN_GROUP)),
    "a job": ("pass", running(BITNAMI, kind="Job", **OWN_GROUP)),
    "the official image": ("pass", running(POSTGRES, **OWN_GROUP)),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


def test_franks_database_passes_and_would_not_in_a_group_of_its_own():
    database = copy.deepcopy(render_stack("frank")["StatefulSet/paperclip-db-postgresql"])
    assert rule(database) == "pass"
    database["spec"]["template"]["spec"]["containers"][0]["securityContext"]["runAsGroup"] = 1001
    assert rule(database) == "error"
