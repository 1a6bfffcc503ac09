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
