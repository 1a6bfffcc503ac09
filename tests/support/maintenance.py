"""A deployed stack with backups, on which a test runs `stackctl` as a user would, or kills it."""

import base64
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.applications import DATABASE
from tests.support.sandbox import DISTANT_SCHEDULE, run
from tests.support.workloads import secret

STACK_FILE = """\
# The top comment.
config:
  agent-stack:cluster:
    context: kind-dev   # An aligned comment.

  agent-stack:backup:
    volume: {{size: 1Gi}}
    password: {{existing: backup}}
    schedule: "{schedule}"
{sections}
  # About Paperclip.
  agent-stack:paperclip:
    namespace: {namespace}
    # About the image.
    image: {image} # After the image.

    database:
      # About the database.
      volume: {{size: 1Gi}}
{database}
"""
# The sandbox has no program for this image, which spares each restart a real server's boot.
STOOD_IN = "example.test/stood-in:1"
FAILS = "any exit status but 0, as Pulumi's own differs from version to version"


class DeployedStack:
    def __init__(self, cluster, namespace, image=STOOD_IN, database="", sections=""):
        self.cluster, self.namespace = cluster, namespace
        self.program = cluster.project("dev")
        self.file = self.program.stack_file
        text = {"image": image, "database": database, "sections": sections}
        self.file.write_text(
            STACK_FILE.format(namespace=namespace, schedule=DISTANT_SCHEDULE, **text)
        )

    def deploy(self):
        self.program.up()
        self.cluster.apply(secret("backup", RESTIC_PASSWORD="any"), namespace=self.namespace)
        return self

    def set_secret(self, path, value):
        self.program.pulumi("stack", "select", "dev")
        command = ["pulumi", "config", "set", "--secret", "--path", path]
        run(command, self.program.env, self.program.folder, input=value)

    def replace(self, old, new):
        text = self.file.read_text()
        assert old in text
        self.file.write_text(text.replace(old, new))

    def stackctl(self, *arguments, status=0):
        command = [sys.executable, "-m", "stackctl", *arguments]
        done = run(command, self.program.env, self.program.folder, check=False, timeout=900)
        assert done.returncode if status is FAILS else done.returncode == status, done.output
        assert "Traceback" not in done.output, done.output
        return done

    def kill(self, *arguments, when, with_pulumi=False):
        """Runs a command, and sends it SIGKILL once it prints `when`, or that function is true.

        A Pulumi that it has started goes on by itself, unless `with_pulumi`.
        """
        command = [sys.executable, "-m", "stackctl", *arguments]
        with tempfile.NamedTemporaryFile() as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = psutil.Popen(
                command, env=self.program.env, cwd=self.program.folder, **streams
            )
            said, deadline = Path(log.name).read_text, time.monotonic() + 600
            while not (when() if callable(when) else when in said()):
                assert process.poll() is None, f"it ended first:\n{said()}"
                assert time.monotonic() < deadline, said()
                time.sleep(0.02)
            for each in [process, *(process.children(recursive=True) if with_pulumi else ())]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            assert process.wait() == -9, said()

    def starts_job(self, task):
        """Returns a function that is true from the moment that one more such Job has a pod."""

        def jobs():
            events = self.cluster.list("events", self.namespace)
            names = {it["involvedObject"]["name"] for it in events if it["reason"] == "Scheduled"}
            return {it for it in names if it.startswith(f"paperclip-backup-{task}")}

        earlier = jobs()
        return lambda: jobs() - earlier

    def replaces(self, kind, name):
        """Returns a function that is true from the moment that this object is deleted."""

        def uid():
            return (self.get(kind, name) or {"metadata": {}})["metadata"].get("uid")

        earlier = uid()
        return lambda: uid() != earlier

    def get(self, kind, name):
        return self.cluster.get(kind, name, self.namespace)

    def names(self, kind):
        return sorted(it["metadata"]["name"] for it in self.cluster.list(kind, self.namespace))

    @property
    def replicas(self):
        return self.get("deployment", "paperclip")["spec"]["replicas"]

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def psql(self, text, password=None, user="paperclip", check=True):
        """Runs SQL, by default with the password that the database's pod has."""
        script = (
            "read -r given; PGPASSWORD=${given:-${APP_PASSWORD:-$POSTGRES_PASSWORD}}"
            f" psql -XAtqw -h127.0.0.1 -U{user} -dpaperclip -f- -vON_ERROR_STOP=1"
        )
        place = ["-n", self.namespace, f"{DATABASE}-0", "--", "sh", "-c", script]
        return self.cluster.kubectl(
            "exec", "-i", *place, input=f"{password or ''}\n{text}", check=check
        )

    def sql(self, text):
        return self.psql(text).stdout.strip()

    @property
    def major_version(self):
        return int(self.sql("SHOW server_version_num")) // 10000

    def refuses(self, password):
        return "password authentication failed" in self.psql("", password, check=False).stderr

    def diff_from(self, text, status=0):
        """Reviews the edit from an earlier text of the stack file, as a pull request would."""
        earlier = self.program.folder / "earlier" / self.file.name
        earlier.parent.mkdir(exist_ok=True)
        earlier.write_text(text)
        return self.stackctl("diff", str(earlier), str(self.file), status=status).stdout

    def assert_in_agreement(self):
        """The stack file, the state and the cluster agree, and the command has left no trace."""
        report = self.stackctl("preview", "--format=json").stdout
        assert json.loads(report)["changes"] == [], report
        assert "pending_operations" not in self.program.pulumi("stack", "export").stdout
        shown = ["-n", self.namespace, "deployment/paperclip", "--show-managed-fields", "-oyaml"]
        assert "stackctl-restore" not in self.cluster.kubectl("get", *shown).stdout
        assert not [it for it in self.names("secrets") if it.endswith(("-next", "-fetch"))]
        assert list(self.file.parent.glob(".draft-*")) == []


def removed_lines(before, after):
    """The lines of a file that an edit has changed or removed."""
    return [line.strip() for line in before.splitlines() if line not in after.splitlines()]
