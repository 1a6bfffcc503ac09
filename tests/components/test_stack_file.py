"""A stack file as people save it and as `pulumi config set` writes it, read by the real engine."""

import json

import pytest

from agent_stack.components import parse_settings
from stackctl.project.stack_files import find_stack

SHOW_SETTINGS = """
    import pathlib
    from components import read_settings

    pathlib.Path("seen.json").write_text(read_settings().model_dump_json())
"""
AS_TYPED = """\ufeffconfig:
  agent-stack:cluster: {context: dev}
  agent-stack:litellmUrl: http://litellm:4000
  agent-stack:paperclip:
    env: {ANSWER: no, LIMIT: 3}
    resources: {limits: {cpu: 0.5, memory: null}}
  agent-stack:ruflo:
    llm: {key: {existing: litellm}}
    shell: null
""".replace("\n", "\r\n")


@pytest.fixture
def program(sandbox):
    program = sandbox.project("dev")
    program.write(SHOW_SETTINGS)
    program.pulumi("stack", "init", "dev")
    salt = program.stack_file.read_text().partition("encryptionsalt:")[2].splitlines()[0]
    program.stack_file.write_bytes(f"{AS_TYPED}encryptionsalt:{salt}\r\n".encode())
    return program


def test_the_engine_and_stackctl_read_the_same_settings(program):
    pairs = ["paperclip.graceSeconds=30", "paperclip.trustProxy[0]=10.0.0.0/8"]
    program.pulumi("config", "set-all", "--path", *(f"--plaintext={pair}" for pair in pairs))
    program.preview()
    seen = json.loads((program.folder / "seen.json").read_text())
    offline = parse_settings(find_stack(None, program.stack_file).settings)
    assert seen == offline.model_dump(mode="json")
    assert (offline.paperclip.grace_seconds, offline.ruflo.shell) == (30, None)
    assert offline.paperclip.env == {"ANSWER": "no", "LIMIT": "3"}


def test_a_secure_value_and_an_empty_section_are_refused_together(program):
    program.pulumi("config", "set", "--path", "--secret", "paperclip.authSecret", "hunter2")
    text = program.stack_file.read_text()
    program.stack_file.write_text(text.replace("config:\n", "config:\n  agent-stack:routing:\n"))
    result = program.preview(check=False)
    assert result.returncode != 0
    assert "--path paperclip.authSecret.value`" in result.output
    assert "routing: is empty" in result.output
    assert not [word for word in ("hunter2", "Traceback") if word in result.output]
