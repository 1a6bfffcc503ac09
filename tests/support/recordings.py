"""Real previews of the dev stack, kept so that tests need no engine.

To record them again: pytest tests/support/recordings.py
"""

import dataclasses
import functools
import json
import lzma
from pathlib import Path

from agent_stack.components.core.patches import merge
from stackctl.changes import Declared
from stackctl.changes.versions import version_of
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.sandbox import POLICY_PACK, run

FOLDER = Path(__file__).with_name("recorded-previews")
NEW_IMAGE = "ghcr.io/paperclipai/paperclip:sha-4f1b9e2"
SECRET = "hunter2"
ROLLING = {"Deployment/paperclip": {"spec": {"strategy": {"type": "RollingUpdate"}}}}
EDITS = {
    "unchanged": {},
    "image": {"paperclip": {"image": NEW_IMAGE}},
    "shrunk": {"paperclip": {"volume": {"size": "1Gi"}, "graceSeconds": 7}},
    "storage-class": {"paperclip": {"volume": {"storageClass": "other"}}},
    "rolling": {"patches": ROLLING},
    "namespace": {"paperclip": {"namespace": "elsewhere"}},
}
_KEPT = ("resourcePreEvent", "resOutputsEvent", "diagnosticEvent", "policyEvent", "summaryEvent")


@dataclasses.dataclass
class Recording:
    status: int
    events: list
    state: dict
    old: list
    new: list
    """Both sides as `stackctl diff` saw them then."""

    @property
    def lines(self):
        return [f"{json.dumps(event)}\n" for event in self.events]


@functools.cache
def recording(name):
    saved = json.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))
    return Recording(**saved | {it: [Declared(**d) for d in saved[it]] for it in ("old", "new")})


def edited(program, **sections):
    changes = {f"agent-stack:{key}": value for key, value in sections.items()}

    def change(config):
        merged = merge(config, changes)
        config.clear()
        config.update(merged)

    program.edit(change)
    return program


def test_record(fresh_sandbox):
    dev = fresh_sandbox.project("dev")
    dev.up()
    state = json.loads(dev.pulumi("stack", "export").stdout)["deployment"]["resources"]

    def record(name, program):
        log = program.folder / "events"
        command = ["pulumi", "preview", "--refresh", *POLICY_PACK, f"--event-log={log}"]
        env = program.env | {"PULUMI_DEBUG_COMMANDS": "true"}
        status = run(command, env, program.folder, check=False).returncode
        events = [json.loads(line) for line in log.read_text().splitlines()]
        saved = {
            "status": status,
            "events": [{key: it[key]} for it in events for key in _KEPT if _is_kept(it, key)],
            "state": {"deployment": {"resources": state}},
            "old": _declared(dev),
            "new": _declared(program),
        }
        FOLDER.mkdir(exist_ok=True)
        (FOLDER / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(_slim(saved)).encode()))

    for name, sections in EDITS.items():
        record(name, edited(dev.fork(), **sections))

    kubectl = functools.partial(fresh_sandbox.kubectl, "-n", "paperclip-system")
    kubectl("delete", "service/paperclip-db-postgresql-metrics", "externalsecret/paperclip-auth")
    kubectl("set", "env", "statefulset/paperclip-db-postgresql", "NOT_THE_STACKS=1")
    record("vanished", dev)
    kubectl("set", "image", "deployment/paperclip", f"paperclip={NEW_IMAGE}")
    record("conflict", dev)
    pasted = {"data": {"PAPERCLIP_PUBLIC_URL": f"https://me:{SECRET}@example.test"}}
    kubectl("patch", "configmap/paperclip-config", "--patch", json.dumps(pasted))
    record("pasted-secret", dev)


def _is_kept(event, key):
    return key in event and event[key].get("severity", "error") == "error"


def _declared(program):
    declared = version_of(render(find_stack(None, program.stack_file))).declared
    return list(map(dataclasses.asdict, declared))


def _slim(value):
    """Without outputs and the places in the source, which are most of it and name this machine."""
    if isinstance(value, dict):
        dropped = ("outputs", "sourcePosition", "stackTrace", "PolicyPacks")
        return {key: _slim(item) for key, item in value.items() if key not in dropped}
    return [_slim(item) for item in value] if isinstance(value, list | tuple) else value
