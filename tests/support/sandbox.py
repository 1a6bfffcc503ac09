"""Driving a sandbox from tests, with the same `kubectl` and `pulumi` that a user gets."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from stackctl.sandbox.folder import Sandbox

PROJECT = Path(__file__).parents[2]
POLICY_PACK = ("--policy-pack", str(PROJECT / "policies"))
# Up to 4.28 the provider creates an object by server-side apply, and from 4.29 by a plain create.
PROVIDERS = {
    "4.28": {"PULUMI_K8S_UPSERT_EXISTING_OBJECTS": "true"},
    "4.29": {"PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY": "false"},
}
# The sandbox's CronJobs really run, so a daily backup is set for half a day from now.
DISTANT_SCHEDULE = f"17 {(time.gmtime().tm_hour + 12) % 24} * * *"
# A project that `init` makes then gets the versions that are tested, and the sandbox's provider.
PINNED_PACKAGES = dict.fromkeys(
    ["PIP_CONSTRAINT", "UV_CONSTRAINT"], str(PROJECT / "requirements.txt")
)
_serial = itertools.count(1)


def wait_for(condition, timeout=30):
    """Calls the condition until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while True:
        asked = time.monotonic()
        if result := condition():
            return result
        code = condition.__code__
        where = f"{Path(code.co_filename).name}:{code.co_firstlineno}"
        assert time.monotonic() < deadline, f"{where} is still {result!r} after {timeout} s"
        # Polling a costly condition without a pause would slow down what is being waited for.
        time.sleep(min(0.1 + 2 * (time.monotonic() - asked), 1))


def condition(item, name="Ready"):
    """Returns an object's condition of this type, or an empty mapping."""
    listed = (item or {}).get("status", {}).get("conditions", [])
    return next((entry for entry in listed if entry["type"] == name), {})


def delete_and_wait(client, obj):
    """Deletes an object and waits until it is gone. An earlier apply would edit the old one."""
    client.delete(obj)
    wait_for(lambda: not client.live(obj))


def wait_until_seen(client, store):
    """Waits until the controller has seen an edit to a secret store.

    It creates a copy of the store, and returns the copy's Ready condition. The controller handles
    stores in order, so by then it has handled the edit.
    """
    metadata = {"generateName": "later-", "annotations": store["metadata"].get("annotations", {})}
    later = client.create(store | {"metadata": metadata, "status": {}})
    answer = wait_for(lambda: condition(client.live(later)))
    client.delete(later)
    return answer


@dataclass(frozen=True)
class Result:
    """The exit status and the output of a command."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


def run(command, env, cwd=None, input="", check=True, timeout=240):
    done = subprocess.run(
        command, env=env, cwd=cwd, input=input, capture_output=True, text=True, timeout=timeout
    )
    result = Result(done.returncode, done.stdout, done.stderr)
    assert not (check and result.returncode), f"{command} failed:\n{result.output}"
    return result


@dataclass(frozen=True)
class SandboxCluster:
    """A running sandbox, which a test reads and changes with `kubectl`."""

    sandbox: Sandbox

    @property
    def env(self):
        return self.sandbox.environment(os.environ)

    def kubectl(self, *arguments, input="", check=True):
        return run(["kubectl", *arguments], self.env, input=input, check=check)

    def get(self, kind, name, namespace="default"):
        """Returns the object, or None if it does not exist."""
        text = self.kubectl("get", kind, name, "-n", namespace, "--ignore-not-found", "-ojson")
        return json.loads(text.stdout or "null")

    def list(self, kind, namespace=None):
        scope = ["-n", namespace] if namespace else ["--all-namespaces"]
        return json.loads(self.kubectl("get", kind, *scope, "-ojson").stdout)["items"]

    def apply(self, *objects, namespace=None):
        scope = ["-n", namespace] if namespace else []
        manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.kubectl("apply", "--server-side", *scope, "-f-", input=manifest)

    def namespace(self):
        """Creates a namespace that no other test uses, and returns its name."""
        name = f"test-{next(_serial)}"
        self.kubectl("create", "namespace", name)
        return name

    def warnings(self, namespace):
        events = self.list("events", namespace)
        return "\n".join(event["message"] for event in events if event["type"] == "Warning")

    def wait_until(self, kind, name, namespace="default", *, type="Ready", status="True"):
        """Waits for an object to exist and have a condition, and returns it."""

        def reached():
            item = self.get(kind, name, namespace)
            return condition(item, type).get("status") == status and item

        return wait_for(reached)

    def project(self, stack="frank"):
        """Returns a copy of this project, with a stack file that the test may edit."""
        program = self._new_program(stack)
        for file in [PROJECT / "__main__.py", *PROJECT.glob("Pulumi*.yaml")]:
            shutil.copy(file, program.folder)
        return program

    def program(self, source, stack="test"):
        """Returns a new Pulumi project whose `__main__.py` is the given source."""
        program = self._new_program(stack)
        runtime = {"name": "python", "options": {"toolchain": "pip", "virtualenv": ".venv"}}
        project = {"name": "other", "runtime": runtime}
        (program.folder / "Pulumi.yaml").write_text(yaml.safe_dump(project))
        program.stack_file.write_text("config: {}\n")
        program.write(source)
        return program

    def _new_program(self, stack):
        program = Program(self, self.sandbox.data / "programs" / str(next(_serial)), stack)
        program.backend.mkdir(parents=True)
        (program.folder / ".venv").symlink_to(sys.prefix)
        return program


@dataclass(frozen=True)
class Program:
    """A Pulumi program with a backend of its own. Its stack is created on first use."""

    cluster: SandboxCluster
    folder: Path
    stack: str

    @property
    def backend(self):
        return self.folder / "state"

    @property
    def stack_file(self):
        return self.folder / f"Pulumi.{self.stack}.yaml"

    @property
    def env(self):
        own = {"PULUMI_BACKEND_URL": self.backend.as_uri(), "PULUMI_STACK": self.stack}
        return self.cluster.env | own

    def write(self, source):
        (self.folder / "__main__.py").write_text(textwrap.dedent(source))

    def edit(self, change):
        """Calls `change` on the stack file's `config` mapping, and saves the result."""
        document = yaml.safe_load(self.stack_file.read_text())
        change(document["config"])
        self.stack_file.write_text(yaml.safe_dump(document))

    def fork(self):
        """Returns a copy with its own settings and state, for changes the engine should refuse."""
        copy = self.cluster._new_program(self.stack)
        skipped = shutil.ignore_patterns(".venv")
        shutil.copytree(self.folder, copy.folder, ignore=skipped, dirs_exist_ok=True)
        return copy

    def enter(self, patch):
        """Lets `stackctl.cli.main` run on this program, until the MonkeyPatch is undone."""
        for name, value in self.env.items():
            patch.setenv(name, value)
        patch.chdir(self.folder)

    def pulumi(self, *arguments, check=True, timeout=240, **variables):
        command = ["pulumi", *arguments, "--non-interactive", "--color=never"]
        return run(command, self.env | variables, self.folder, check=check, timeout=timeout)

    def first_up(self, provider):
        """Deploys so that fields are owned as under the given version in `PROVIDERS`."""
        self.pulumi("up", "--yes", "--skip-preview", **PROVIDERS[provider])
        (file,) = self.backend.glob(f".pulumi/stacks/*/{self.stack}.json")
        state = json.loads(file.read_text())
        for resource in state["checkpoint"]["latest"]["resources"]:
            _remove_traces_of_emulation(resource.get("inputs", {}), resource.get("outputs", {}))
        file.write_text(json.dumps(state))
        file.with_name(f"{file.name}.attrs").unlink(missing_ok=True)

    def up(self, *arguments, check=True):
        """Runs `pulumi up` with no preview. Pass `*POLICY_PACK` to attach the policies."""
        return self.pulumi("up", "--yes", "--skip-preview", *arguments, check=check)

    def preview(self, *arguments, check=True):
        return self.pulumi("preview", *arguments, check=check)


def _remove_traces_of_emulation(inputs, outputs):
    for side in (inputs, outputs, outputs.get("__inputs", {})):
        # The SDK has copied the variable into the provider's settings.
        side.pop("enableServerSideApply", None)
        side.pop("upsertExistingObjects", None)
        metadata = side.get("metadata", {})
        labels = metadata.get("labels", {})
        if labels.pop("app.kubernetes.io/managed-by", None) and not labels:
            del metadata["labels"]
    # 4.29 records the manager for its updates, which is not the one that it creates under.
    if outputs.get("__fieldManager") == "pulumi-kubernetes":
        outputs["__fieldManager"] = "pulumi-kubernetes-0123abcd"
