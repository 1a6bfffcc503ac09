import pytest

from stackctl.project.stack_files import stacks_in
from stackctl.sandbox import project_files


@pytest.mark.parametrize(
    ("project", "path", "stack"),
    [
        ("", "Pulumi.a.yaml", "config: {'other:cluster': {context: home}}"),
        ("", "Pulumi.a.yaml", "config: {cluster: {context: home}}"),
        ("stackConfigDir: stacks", "stacks/Pulumi.a.yaml", "config: {cluster: {context: home}}"),
        ("config: stacks", "stacks/Pulumi.a.yaml", "config: {cluster: {context: home}}"),
        ("config: {cluster: {value: {context: home}}}", "Pulumi.a.yaml", ""),
        (
            "config: {cluster: {value: {context: away}}}",
            "Pulumi.a.yaml",
            "config: {'other:cluster': {context: home}}",
        ),
    ],
)
def test_it_finds_the_context_that_the_full_reader_finds(tmp_path, project, path, stack):
    (tmp_path / "Pulumi.yaml").write_text(f"name: other\n{project}")
    (tmp_path / "stacks").mkdir()
    (tmp_path / path).write_text(stack)
    (full,) = stacks_in(tmp_path)
    assert project_files.all_contexts(tmp_path) == [full.context] == ["home"]


@pytest.mark.parametrize("key", ["kubernetes:kubeconfig", "kubernetes:config:kubeconfig"])
def test_a_stack_inherits_a_kubeconfig_from_its_project(tmp_path, key):
    (tmp_path / "Pulumi.yaml").write_text(f"config: {{'{key}': elsewhere.yaml}}")
    config = project_files.stack_config(tmp_path, tmp_path / "Pulumi.a.yaml")
    assert config == {"kubernetes:kubeconfig": "elsewhere.yaml"}
