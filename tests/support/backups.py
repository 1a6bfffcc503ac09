"""A stack with backups, on this machine: real restic and PostgreSQL, and moto for S3."""

import json
import re
import secrets
import stat
from contextlib import contextmanager

from stackctl.toolchain import tools
from stackctl.toolchain.cache import ensure
from tests.support.applications import Postgres, new_node
from tests.support.stacks import render_minimal

PASSWORD = "opens-the-backups"


def backup_settings(store, bucket, **more):
    if "volume" in more:
        return {"password": {"existing": "backup"}, **more}
    keys = ("password", "accessKeyId", "secretAccessKey")
    given = {key: {"existing": "backup"} for key in keys}
    if "serviceAccount" in more:
        given = {"password": given["password"]}
    return {"endpoint": store.endpoint, "bucket": bucket, **given, **more}


def backup_secret(store):
    return store.env | {"RESTIC_PASSWORD": PASSWORD}


def new_bucket(store):
    name = f"backups-{secrets.token_hex(4)}"
    store.client().create_bucket(Bucket=name)
    return name


class Instance:
    """One application's volumes and backup jobs."""

    def __init__(self, folder, store, bucket, name="paperclip", more_secrets=None, **sections):
        backup = backup_settings(store, bucket, **sections.pop("backup", {}))
        self.name = name
        self.rendered = render_minimal(**{name: {}, "backup": backup, **sections})
        given = {"backup": backup_secret(store), **(more_secrets or {})}
        self.node = new_node(folder, self.rendered, [ensure(tools.RESTIC)], **given)
        self.volume = self.node.claim_folder(f"{name}-data")

    def pod(self, task):
        if task == "save":
            holder = self.rendered[f"CronJob/{self.name}-backup"]["spec"]["jobTemplate"]["spec"]
        else:
            holder = self.rendered[f"PodTemplate/{self.name}-backup-{task}"]
        return self.node.pod(holder["template"])

    def run(self, task, **env):
        """The result of the last container that ran."""
        pod = self.pod(task)
        for container in pod.containers:
            if (result := container.run(env=env)).returncode:
                break
        pod.volumes.return_claims()
        return result

    def succeed(self, task, **env):
        result = self.run(task, **env)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def refuse(self, task, **env):
        """The message that the task fails with."""
        result = self.run(task, **env)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stderr.splitlines()[-1]

    def save(self, reason="manual", **env):
        return re.search(r"saved (\w+)", self.succeed("save", REASON=reason, **env))[1]

    def restore(self, point):
        """The two Jobs that `stackctl restore` runs on a point."""
        self.succeed("verify", POINT=point)
        self.succeed("restore", POINT=point)

    def restic(self, *arguments):
        result = self.pod("save").container("save").run(["restic", *arguments])
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def points(self):
        return [each["id"] for each in json.loads(self.succeed("list"))]

    @contextmanager
    def database(self):
        with Postgres(self.node) as database:
            database.start()
            yield database


def tree(folder):
    """Every path under a folder, with its mode and its content or target."""

    def describe(path):
        content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        return stat.filemode(path.lstat().st_mode), content

    return {str(path.relative_to(folder)): describe(path) for path in folder.rglob("*")}
