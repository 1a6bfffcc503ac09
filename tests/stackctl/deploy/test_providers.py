"""Edits, hand edits and objects that exist, under both ways in which providers create objects."""

import json
import re
import sys
from pathlib import Path

import pytest

from stackctl.toolchain.cache import ensure
from tests.support.recordings import edited
from tests.support.sandbox import PROJECT, PROVIDERS, run
from tests.support.stacks import by_name
from tests.support.tools import OLDEST_PULUMI
from tests.support.workloads import secret

SMALL = {"requests": {"cpu": "10m", "memory": "64Mi"}}
STORE = {"name": "kept", "provider": {"aws": {"service": "SecretsManager", "region": "x"}}}


def versions(sandbox, namespace):
    items = sandbox.list("deployments,services,configmaps", namespace)
    return [it["metadata"]["resourceVersion"] for it in items]


def previewed(stackctl):
    done = stackctl("preview", "--format=json")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def reasons(report):
    return {
        f"{it['kind']}/{it['name']}": " ".join(effect["reason"] for effect in it["effects"])
        for it in report["changes"]
    }


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_first_edit_deploys_and_a_hand_edit_stops_it(sandbox, provider, stackctl, monkeypatch):
    namespace, block = sandbox.namespace(), f"203.0.113.{provider.rpartition('.')[2]}"
    sandbox.apply(secret("elsewhere", uri="postgres://db.example.test/app"), namespace=namespace)
    shell = {
        "resources": SMALL,
        "sshKeys": {"existing": "keys"},
        "service": {"address": block, "sourceRanges": ["192.0.2.0/24"]},
    }
    dev = edited(
        sandbox.project("dev"),
        ipPool={"name": namespace, "blocks": [{"cidr": f"{block}/32"}]},
        paperclip={"namespace": namespace, "createNamespace": False, "shell": shell},
    )
    dev.first_up(provider)
    dev.enter(monkeypatch)
    assert stackctl("adopt").stdout.endswith("Already adopted.\n")

    # Each of these three gives an invalid object if its old and its new fields are merged.
    keys = {"existing": None, "authorized": ["ssh-ed25519 AAAAC3 laptop"]}
    shell = {"service": None, "sshKeys": keys}
    edited(dev, paperclip={"shell": shell, "database": {"external": {"secret": "elsewhere"}}})
    dev.pulumi("state", "unprotect", "--all", "--yes")
    sandbox.kubectl("-n", namespace, "set", "env", "deployment/paperclip", "BY_HAND=1")
    sandbox.kubectl("-n", namespace, "rollout", "status", "deployment/paperclip", "--timeout=60s")

    def set_url(value):
        patch = json.dumps({"data": {"PAPERCLIP_PUBLIC_URL": value}})
        sandbox.kubectl("-n", namespace, "patch", "configmap/paperclip-config", "--patch", patch)

    set_url("http://by-hand.example.test")
    before = versions(sandbox, namespace)
    report = previewed(stackctl)
    assert versions(sandbox, namespace) == before
    assert "what kubectl-patch set" in reasons(report)["ConfigMap/paperclip-config"]
    assert "env[BY_HAND], which kubectl-set added" in reasons(report)["Deployment/paperclip"]
    assert [it["name"] for it in report["changes"] if it["impact"] == "rejected"] == [
        "paperclip-config"
    ]

    accepted = [f"--accept={it['token']}" for it in report["blockers"]]
    blocked = stackctl("up", "--yes", *accepted)
    assert (blocked.returncode != 0, "what kubectl-patch set" in blocked.stdout) == (True, True)
    assert "by-hand" in str(sandbox.get("configmap", "paperclip-config", namespace))

    set_url("http://localhost:3100")
    deployed = stackctl("up", "--yes", *accepted)
    assert deployed.returncode == 0, deployed.output
    pod = sandbox.get("deployment", "paperclip", namespace)["spec"]["template"]["spec"]
    variables = by_name(by_name(pod["containers"])["paperclip"]["env"])
    assert variables["DATABASE_URL"].keys() == {"name", "valueFrom"}
    assert "BY_HAND" not in variables
    assert by_name(pod["volumes"])["shell-ssh-keys"].keys() == {"name", "configMap"}
    assert sandbox.get("service", "paperclip-shell", namespace)["spec"]["type"] == "ClusterIP"


def test_what_exists_is_named_with_a_way_out_that_works_on_the_oldest_pulumi(
    start_sandbox, stackctl, monkeypatch
):
    with start_sandbox(pulumi=ensure(OLDEST_PULUMI) / "pulumi") as sandbox:
        pool = {"name": "kept", "blocks": [{"cidr": "203.0.113.0/28"}]}
        dev = edited(sandbox.project("dev"), paperclip=None, ipPool=pool, secretStore=STORE)
        dev.first_up("4.29")
        edited(dev, ipPool=None, secretStore=None).up()  # Both are retained.
        sandbox.kubectl("create", "namespace", "paperclip-system")
        edited(dev, paperclip={}, ipPool=pool, secretStore=STORE).enter(monkeypatch)

        report = previewed(stackctl)
        existing = {name: text for name, text in reasons(report).items() if "exists" in text}
        assert existing.keys() == {
            "Namespace/paperclip-system",
            "CiliumLoadBalancerIPPool/kept",
            "ClusterSecretStore/kept",
        }
        assert "`stackctl adopt --stack dev`" in existing["Namespace/paperclip-system"]
        assert "set paperclip.createNamespace to false" in existing["Namespace/paperclip-system"]
        assert "backend reclaim --stack dev" in existing["ClusterSecretStore/kept"]
        assert "set ipPool.manage to false" in existing["CiliumLoadBalancerIPPool/kept"]
        blocked = stackctl("up", "--yes", *(f"--accept={it['token']}" for it in report["blockers"]))
        assert (blocked.returncode, sandbox.list("pods")) == (1, [])

        too_old = stackctl("adopt", "--apply")
        assert (too_old.returncode, too_old.stdout) == (2, "")
        assert "needs Pulumi 3.254 or newer, and the one on the PATH is 3.125.0" in too_old.stderr

        edited(dev, paperclip={"createNamespace": False})
        manual = (PROJECT / "docs/recovery.md").read_text()
        (reclaim,) = re.findall(r"^pulumi stack export .* reclaim .*$", manual, re.MULTILINE)
        env = dev.env | {"STACK": "dev", "PATH": f"{dev.env['PATH']}:{Path(sys.executable).parent}"}
        run(["bash", "-o", "pipefail", "-c", reclaim], env, dev.folder)
        deployed = stackctl("up", "--yes")
        assert deployed.returncode == 0, deployed.output
        assert len(sandbox.list("pods")) == 2
