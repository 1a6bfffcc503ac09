import shutil
import subprocess
import sys
from pathlib import Path

RELEASED_STYLE_RULE = '''"""Written for release 0.1.0."""

from .. import kinds
from ..findings import Problem
from ..image_facts import PROBES
from ..network.servers import SERVERS
from ..overlays import error_if_whole, is_whole
from ..pods.process import Process, container_rule
from ..resources import Workload


@container_rule
def check(process):
    yield Problem(error_if_whole(process.index, process.workload), "is mine.", "None.")
'''
PROGRAM = """
import guard
pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}
pod["spec"] = {"containers": [{"name": "a", "image": "a:1"}]}
print(*[f"{it.rule} {it.level}" for it in guard.check([pod]).findings])
"""


def test_a_rule_written_for_the_first_release_runs_in_a_copy_of_the_pack(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "policies", tmp_path / "guard")
    (tmp_path / "guard" / "rules" / "my_rule.py").write_text(RELEASED_STYLE_RULE)
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True, cwd=tmp_path)
    assert printed == "my-rule error\n"
