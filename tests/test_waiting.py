"""Plain `pulumi up`, on the real engine, succeeds only once every new pod is ready."""

import json

from tests.support.sandbox import condition, wait_for

PAPERCLIP, DATABASE = "Deployment/paperclip", "StatefulSet/paperclip-db-postgresql"
IMPATIENT = {"metadata": {"annotations": {"pulumi.com/timeoutSeconds": "2"}}}


class Stack:
    """The dev stack, in a namespace of its own."""

    def __init__(self, sandbox):
        self.sandbox, self.program = sandbox, sandbox.project("dev")
        self.namespace = sandbox.namespace()

    def up(self, impatient_with=None, **paperclip):
        settings = {
            "agent-stack:paperclip": {
                "namespace": self.namespace,
                "createNamespace": False,
                **paperclip,
            },
            "agent-stack:patches": {impatient_with: IMPATIENT} if impatient_with else {},
        }
        self.program.edit(lambda config: config.update(settings))
        return self.program.up(check=not impatient_with)

    def fails(self, target, **paperclip):
        result = self.up(target, **paperclip)
        kind, name = target.split("/")
        assert result.returncode, result.output
        assert f"{kind} ({name})" in result.output
        assert "timed out waiting for the condition" in result.output

    def pods(self):
        pods = self.sandbox.list("pods", self.namespace)
        return {pod["metadata"]["labels"]["app.kubernetes.io/name"]: pod for pod in pods}

    def ready(self):
        return {
            name
            for name, pod in self.pods().items()
            if condition(pod).get("status") == "True" and "deletionTimestamp" not in pod["metadata"]
        }

    def set_finalizers(self, name, *finalizers):
        pod, patch = self.pods()[name], json.dumps({"metadata": {"finalizers": finalizers}})
        arguments = ("pod", pod["metadata"]["name"], "-n", self.namespace, "--type=merge")
        self.sandbox.kubectl("patch", *arguments, "-p", patch)


def test_up_succeeds_only_once_every_new_pod_is_ready(sandbox):
    stack = Stack(sandbox)
    stack.fails(PAPERCLIP, nodeSelector={"no": "such-node"})
    stack.up()
    assert stack.ready() == {"paperclip", "postgresql"}

    stack.set_finalizers("paperclip", "example.test/slow")
    stack.fails(PAPERCLIP, graceSeconds=7)
    # Nothing has changed since the failure, and Paperclip is still down.
    stack.fails(PAPERCLIP, graceSeconds=7)
    stack.set_finalizers("paperclip")

    stack.up(suspend=True)
    assert stack.ready() == {"postgresql"}
    wait_for(lambda: "paperclip" not in stack.pods())
    stack.fails(PAPERCLIP, secrets={"a": {"existing": "missing", "required": True}})

    stack.set_finalizers("postgresql", "example.test/slow")
    larger = {"resources": {"limits": {"memory": "2Gi"}}}
    stack.fails(DATABASE, database=larger)
    stack.set_finalizers("postgresql")

    stack.up(database=larger)
    assert stack.ready() == {"paperclip", "postgresql"}
    server = stack.pods()["postgresql"]["spec"]["containers"][0]
    assert server["resources"]["limits"]["memory"] == "2Gi"
