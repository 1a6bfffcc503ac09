import json

import pytest

from tests.support.sandbox import run

STACK_FILE = "# Kept as written.\nconfig:\n    other:word:   'hello'\n"
ECHO = "import pulumi; pulumi.export('word', pulumi.Config().require('word'))"


def test_plain_pulumi_reads_the_stack_file_and_leaves_it_untouched(sandbox):
    program = sandbox.program(ECHO)
    program.stack_file.write_text(STACK_FILE)
    env = {name: value for name, value in program.env.items() if name != "PULUMI_STACK"}
    unselected = run(["pulumi", "up", "--yes"], env, program.folder, check=False)
    assert "no stack is selected" in unselected.stderr

    run(["pulumi", "stack", "select", "test"], env, program.folder)
    assert '"hello"' in run(["pulumi", "up", "-yf"], env, program.folder).stdout
    assert program.stack_file.read_text() == STACK_FILE


def test_the_key_of_a_real_stack_is_not_used(sandbox):
    program = sandbox.program(ECHO)
    program.stack_file.write_text(f"encryptionsalt: v1:AAAA:v1:AAAA:AAAA\n{STACK_FILE}")
    assert '"hello"' in program.preview().stdout


def test_a_stack_file_is_read_from_the_folder_that_the_project_names(sandbox):
    program = sandbox.program(ECHO)
    with (program.folder / "Pulumi.yaml").open("a") as project:
        project.write("stackConfigDir: stacks\n")
    (program.folder / "stacks").mkdir()
    (program.folder / "stacks" / program.stack_file.name).write_text(STACK_FILE)
    assert '"hello"' in program.preview().stdout


def test_a_stack_with_a_kubeconfig_of_its_own_is_refused(sandbox):
    program = sandbox.program("")
    program.edit(lambda config: config.update({"kubernetes:kubeconfig": "elsewhere.yaml"}))
    result = program.preview(check=False)
    assert result.returncode == 2
    assert "leads out of the sandbox" in result.stderr


SECRETS = """
import pulumi
pulumi.export("plain", pulumi.Output.unsecret(pulumi.Config().require_secret_object("keys")))
"""


def deployed_keys(program):
    output = program.up().output
    return json.loads(program.pulumi("stack", "output", "plain", "--json").stdout), output


def test_a_secret_that_was_encrypted_in_the_sandbox_arrives(sandbox):
    program = sandbox.program(SECRETS)
    program.pulumi("stack", "init", "test")
    for value in ("first", "second"):
        command = ["pulumi", "config", "set", "--secret", "--path", "keys.a"]
        run(command, program.env, program.folder, value)
        assert deployed_keys(program)[0] == {"a": value}


@pytest.mark.parametrize(
    "key",
    [
        "encryptionsalt: v1:cDC76wF6nb8=:v1:MUOLka+SQMjesJfY:JrB7caruGLhVLAwwSq26SA3cnq/xyQ==",
        # Nothing listens there, so a call to the key service would fail the deploy.
        "secretsprovider: awskms://alias/a?endpoint=http://127.0.0.1:1\nencryptedkey: AAAA",
    ],
    ids=["passphrase", "kms"],
)
def test_a_real_stacks_secrets_get_made_up_values_that_stay_the_same(sandbox, key):
    program = sandbox.program(SECRETS)
    keys = "{'a.b': [{secure: 'v1:AAAA:AAAA'}], c: {secure: 'v1:BBBB:BBBB'}, d: plain}"
    written = f"{key}\nconfig:\n  other:keys: {keys}\n"
    program.stack_file.write_text(written)
    first, output = deployed_keys(program)
    assert "made-up values stand in for its 2 secrets" in output
    assert (len(first["a.b"][0]), len(first["c"]), first["d"]) == (64, 64, "plain")
    assert program.stack_file.read_text() == written
    program.stack_file.write_text(f"{written}  other:more: 1\n")
    assert deployed_keys(program)[0] == first
