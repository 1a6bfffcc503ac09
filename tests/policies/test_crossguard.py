"""The pack as a real process, spoken to as the engine does. test_engine.py has the real engine."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import packages_distributions
from pathlib import Path
from pkgutil import iter_modules

import grpc
import pulumi_policy.policy
import pytest
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime import proto
from pulumi.runtime.proto.analyzer_pb2_grpc import AnalyzerStub
from pulumi.runtime.rpc import UNKNOWN, _special_secret_sig, _special_sig_key

from agent_stack import policies
from agent_stack.policies.config import Config
from agent_stack.policies.crossguard import Policies
from agent_stack.policies.rules import RULES
from stackctl.cli import main
from tests.policies.builders import (
    RECREATE,
    RWX,
    claim,
    config_file,
    mounting,
    sharing_s6,
    waive,
    workload,
)

PACK = Path(policies.__file__).parent
RWO_RULE, S6_RULE = "rwo-rolling-update", "s6-shared-pid-namespace"


def request(manifest, context="one", suffix=""):
    token = f"kubernetes:{manifest['apiVersion']}:{manifest['kind']}{suffix}"
    urn = f"urn:pulumi:s::p::{token}::{manifest['metadata']['name']}-{context}"
    provider = proto.AnalyzerProviderResource(properties={"context": context})
    return proto.AnalyzeRequest(type=token, urn=urn, properties=manifest, provider=provider)


def names(response):
    return [diagnostic.policyName for diagnostic in response.diagnostics]


class InProcess:
    def __init__(self):
        self.servicer = pulumi_policy.policy._PolicyAnalyzerServicer(
            "pack", "1", Policies(Config()), pulumi_policy.EnforcementLevel.MANDATORY
        )

    def analyze(self, manifest, **options):
        return self.servicer.Analyze(request(manifest, **options), None)

    def finish(self):
        return self.servicer.AnalyzeStack(proto.AnalyzeStackRequest(), None)


@contextmanager
def running(folder):
    command = [sys.executable, "-u", "-m", "pulumi.policy", "127.0.0.1:1", str(folder)]
    environment = {k: v for k, v in os.environ.items() if k != "AGENT_STACK_POLICY"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as pack:
        try:
            address = f"127.0.0.1:{int(pack.stdout.readline())}"
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                yield AnalyzerStub(channel)
        finally:
            pack.kill()


def test_floats_secrets_and_unknowns_are_read_as_plain_values():
    pack = InProcess()
    secret = {_special_sig_key: _special_secret_sig, "value": claim()["spec"]}
    assert names(pack.analyze(mounting(name="unknown", volumes=[UNKNOWN]))) == []
    assert names(pack.analyze(claim() | {"spec": secret})) == []
    (blocked,) = pack.analyze(mounting(replicas=2, paused=UNKNOWN)).diagnostics
    assert (blocked.policyName, blocked.enforcementLevel) == (RWO_RULE, proto.MANDATORY)
    assert "runs 2 pods" in blocked.message
    (warned,) = pack.finish().diagnostics
    assert (warned.policyName, warned.enforcementLevel) == (f"{RWO_RULE}-warning", proto.ADVISORY)
    assert warned.urn.endswith("unknown-one")


def test_a_waiver_is_reported_as_advice():
    pack = InProcess()
    assert names(pack.analyze(waive(sharing_s6(), S6_RULE, "Patched image."))) == []
    (waived,) = pack.finish().diagnostics
    assert waived.enforcementLevel == proto.ADVISORY
    assert "Waived: Patched image." in waived.message


def test_namesakes_in_two_clusters_are_kept_apart():
    pack = InProcess()
    pack.analyze(claim(), context="one")
    pack.analyze(claim(RWX), context="two")
    assert names(pack.analyze(mounting(), context="two")) == []
    assert names(pack.analyze(mounting(), context="one")) == [RWO_RULE]


def test_a_patch_is_not_taken_to_have_the_default_strategy():
    pack = InProcess()
    pack.analyze(claim())
    assert names(pack.analyze(mounting(), suffix="Patch")) == names(pack.finish()) == []


def test_a_clean_resource_is_decoded_once_however_many_rules_there_are(monkeypatch):
    decoded = []
    proxy = pulumi_policy.policy.unknown_checking_proxy
    monkeypatch.setattr(
        pulumi_policy.policy, "unknown_checking_proxy", lambda it: decoded.append(it) or proxy(it)
    )
    InProcess().analyze(claim())
    assert len([each for each in decoded if "kind" in each]) == 1


def test_the_pack_runs_vendored_under_any_name_and_reads_the_config_beside_it(tmp_path):
    folder = shutil.copytree(PACK, tmp_path / "my-guard.rails")
    config_file(tmp_path, f"rules: {{{S6_RULE}: off}}")
    with running(folder) as pack:
        assert names(pack.Analyze(request(sharing_s6(name="shell")))) == []
        pack.Analyze(request(claim()))
        assert names(pack.Analyze(request(mounting()))) == [RWO_RULE]
        levels = {it.name: it.enforcementLevel for it in pack.GetAnalyzerInfo(Empty()).policies}
    assert len(levels) == 3 * len(RULES)
    assert {levels[rule] for rule in RULES} == {proto.MANDATORY}


def test_a_written_pack_runs_and_a_wrong_config_stops_the_first_resource(tmp_path):
    assert main(["pack", str(tmp_path / "policies")]) == 0
    config_file(tmp_path, "rules: {rwo: off}")
    with running(tmp_path / "policies") as pack:
        (refusal,) = pack.Analyze(request(claim())).diagnostics
    assert refusal.enforcementLevel == proto.MANDATORY
    assert "rules.rwo is not a known rule" in refusal.message


@pytest.mark.slow
def test_no_module_of_the_pack_shadows_another_as_its_folder_is_on_the_path():
    ours = {module.name for module in iter_modules([str(PACK)])} - {"__main__"}
    assert not ours & {*sys.stdlib_module_names, *packages_distributions()}


def test_the_pack_runs_the_rules_that_are_about_pulumi():
    pack = InProcess()
    assert names(pack.analyze(workload(strategy=RECREATE))) == []
    (warning,) = pack.finish().diagnostics
    assert warning.policyName == "recreate-without-wait-warning"
    assert warning.enforcementLevel == proto.ADVISORY
