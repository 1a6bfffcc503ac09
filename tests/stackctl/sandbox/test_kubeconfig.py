import yaml

from stackctl.sandbox import kubeconfig, project_files


def test_every_context_that_a_stack_names_leads_to_the_one_cluster(tmp_path):
    stack_files = {
        "a": b"config: {'agent-stack:cluster': {context: frank}}",
        "b": b"\xef\xbb\xbfconfig:\r\n  kubernetes:context: 'arn:aws:eks/prod'\r\n",
        "broken": b"config: [",
        "empty": b"",
        "wrong": b"config: {'agent-stack:cluster': frank}",
    }
    for name, content in stack_files.items():
        (tmp_path / f"Pulumi.{name}.yaml").write_bytes(content)
    path = tmp_path / "kubeconfig"
    kubeconfig.write(path, "https://127.0.0.1:1", tmp_path / "ca", "token")
    for _ in range(2):
        kubeconfig.add_contexts(path, project_files.all_contexts(tmp_path))

    config = yaml.safe_load(path.read_text())
    clusters = [(entry["name"], entry["context"]["cluster"]) for entry in config["contexts"]]
    assert clusters == [(name, "sandbox") for name in ("sandbox", "arn:aws:eks/prod", "frank")]
    assert len(config["clusters"]) == 1
    assert path.stat().st_mode & 0o077 == 0
