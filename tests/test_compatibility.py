"""A program that was written for the released commit keeps working."""

import shutil
import sys

import pytest

from tests.support import interface
from tests.support.released import released
from tests.support.sandbox import run
from tests.support.stacks import ROOT

# Code scanning ignores a suppression, so a waived finding is no longer among the results.
CORRECTED = [
    "key check sarif .runs[].results[].suppressions[].justification str",
    "key check sarif .runs[].results[].suppressions[].kind str",
]
RELEASED_RULE = '''"""Flags an account that is missing."""
from .. import kinds
from ..fields import skip_unknown
from ..findings import Problem
from ..index import Index
from ..pods.references import pod_references
from ..resources import Workload
from ..rule import rule

@rule(*kinds.WORKLOADS)
def check(workload: Workload, index: Index):
    account = workload.pod["serviceAccountName"]
    if account.text() and not index.named("ServiceAccount", account.text(), workload.namespace):
        yield Problem("warning", "runs as a stranger.", "Create it.", at=account, from_absence=True)
'''


def broken(record, today):
    """Returns the facts of the record that no longer hold. An argument may become optional."""
    needs = dict(line.split(" needs ") for line in today.splitlines() if " needs " in line)

    def needs_less(fact):
        call, _, released = fact.partition(" needs ")
        return call in needs and set(needs[call].split()) <= {*released.split(), "nothing"}

    gone = set(record.splitlines()) - set(today.splitlines())
    return sorted(fact for fact in gone if not needs_less(fact))


def test_every_name_flag_id_json_key_and_urn_of_the_release_is_still_there(tmp_path):
    for stack in ("dev", "frank", "production", "staging"):
        (tmp_path / f"Pulumi.{stack}.yaml").write_text(released(stack)[0])
    today = run([sys.executable, "-P", interface.__file__, tmp_path], None, cwd=tmp_path).stdout
    record = (ROOT / "tests/released-0.1.0.txt").read_text()
    assert broken(record, today) == CORRECTED


@pytest.mark.parametrize(
    ("today", "is_broken"),
    [("a b", False), ("a", False), ("nothing", False), ("a b c", True), ("c", True)],
)
def test_a_call_may_need_fewer_arguments_than_in_the_release_but_no_other(today, is_broken):
    assert bool(broken("call f needs a b", f"call f needs {today}")) is is_broken


def test_a_call_that_is_gone_is_broken():
    assert broken("call f needs nothing", "call g needs nothing") == ["call f needs nothing"]


def test_a_rule_with_the_released_imports_runs_in_a_copy_of_the_pack(tmp_path):
    shutil.copytree(ROOT / "policies", tmp_path / "guard")
    (tmp_path / "guard/rules/missing_account.py").write_text(RELEASED_RULE)
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"serviceAccountName": "a"}}
    program = f"import guard; print([(it.rule, it.path) for it in guard.check([{pod}]).findings])"
    printed = run([sys.executable, "-c", program], None, cwd=tmp_path).stdout
    assert "('missing-account', ('spec', 'serviceAccountName'))" in printed
