"""A passphrase that is in no variable is asked for on a terminal, once for each command."""

import sys

import pytest

from stackctl.project.engine.passphrase import salt_of
from tests.support.sandbox import run
from tests.support.terminal import converse

PROGRAM = """
import pulumi
word = pulumi.Config().require_secret("word")
pulumi.export("word", word)
"""
PROMPT = "Passphrase of the stack test: "
STACKCTL = [sys.executable, "-m", "stackctl"]


@pytest.fixture(scope="module")
def program(sandbox):
    program = sandbox.program(PROGRAM)
    program.stack_file.write_text("config:\n  kubernetes:context: sandbox\n")
    program.pulumi("stack", "init", "test")
    run(["pulumi", "config", "set", "--secret", "word"], program.env, program.folder, "hello")
    return program


def on_a_terminal(program, arguments, dialogue):
    env = {name: value for name, value in program.env.items() if "PASSPHRASE" not in name}
    return converse([*STACKCTL, *arguments, "--stack", "test"], env, program.folder, dialogue)


def test_up_asks_until_it_is_right_and_then_no_more(program):
    passphrase = program.cluster.sandbox.passphrase.read_text()
    dialogue = [(PROMPT, "a wrong one"), (PROMPT, passphrase), ("Type yes", "yes")]
    done = on_a_terminal(program, ["up"], dialogue)
    assert (done.returncode, done.stdout.count(PROMPT)) == (0, 2), done.stdout
    assert passphrase not in done.stdout
    assert program.pulumi("stack", "output", "word", "--show-secrets").stdout == "hello\n"


def test_three_wrong_ones_end_the_command(program):
    done = on_a_terminal(program, ["preview"], [(PROMPT, "a wrong one")] * 3)
    assert done.returncode == 2
    assert done.stdout.endswith("the passphrase of the stack test was wrong 3 times\n")


@pytest.mark.parametrize(
    ("text", "salt"),
    [
        ("encryptionsalt: v1:a", "v1:a"),
        ("{secretsprovider: passphrase, encryptionsalt: 'v1:a'}", "v1:a"),
        ("{secretsprovider: 'awskms://alias/a', encryptionsalt: 'v1:a'}", None),
        ("config: {}", None),
    ],
)
def test_only_a_stack_that_uses_a_passphrase_has_a_salt(tmp_path, text, salt):
    (tmp_path / "Pulumi.a.yaml").write_text(text)
    assert salt_of(tmp_path / "Pulumi.a.yaml") == salt
