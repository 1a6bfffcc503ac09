"""A restore's steps, against a model of a cluster that can lose this command at any request."""

import itertools
import json
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from stackctl.backups.application import ApplicationBackups
from stackctl.backups.jobs import TASK_LABEL
from stackctl.backups.restore import Restore
from stackctl.errors import Failure
from stackctl.live.hold import Hold
from stackctl.project.stack_files import StackFile
from tests.support.stacks import render_minimal

KEYS = {key: {"existing": "backup"} for key in ("password", "accessKeyId", "secretAccessKey")}
FIRST = "a" * 64
STACK_FILE = StackFile(Path("my stacks/dev.yaml"), "dev", None)
PLACE = "--app paperclip --stack dev --config 'my stacks/dev.yaml'"


class Killed(BaseException):
    """Ends the command as SIGKILL would, with no cleanup."""


@pytest.fixture(scope="module")
def rendered():
    return render_minimal(paperclip={}, backup={"bucket": "backups", **KEYS})


class Model:
    """A fake cluster in which each Job takes effect at once. `data` stands for all the data."""

    context = "model"

    def __init__(self, rendered):
        self.rendered = rendered
        self.data, self.saved = "newer", {FIRST: ("manual", "older")}
        self.held, self.pods = {}, {}
        self.failing = {}
        """The step that fails in each task, by the name of the task."""
        self.requests, self.stop_at, self.stop_with = 0, None, Killed

    def restore(self, point=None, save_first=True, confirm=lambda plan: None):
        rendering = SimpleNamespace(stack_file=STACK_FILE)
        stack = SimpleNamespace(cluster=self, name="dev", rendering=rendering)
        application = ApplicationBackups(stack, "paperclip", "here", "paperclip-backup")
        return Restore(application, save_first=save_first).run(point, None, confirm)

    @property
    def is_running(self):
        return "spec" not in self.held

    def _request(self):
        self.requests += 1
        if self.requests == self.stop_at:
            raise self.stop_with

    def kubectl(self, *arguments):
        return ""

    def get(self, kind, name, namespace):
        self._request()
        found = self.rendered[f"{kind.name}/{name}"]
        if kind.name != "Deployment":
            return found
        spec = found["spec"] | self.held.get("spec", {})
        return found | {
            "metadata": self.held.get("metadata", {}),
            "spec": spec,
            "status": {"readyReplicas": 1},
        }

    def apply(self, obj, **options):
        self._request()
        self.held = json.loads(json.dumps(obj))
        return self.get(SimpleNamespace(name="Deployment"), "paperclip", None)

    def list(self, kind, namespace, labels):
        self._request()
        if kind.name == "Job":
            return [pod for pod in self.pods.values() if labels == pod["metadata"]["labels"]]
        return [self.pods[labels["job-name"]]] if "job-name" in labels else []

    def delete(self, job):
        self._request()
        del self.pods[job["metadata"]["name"]]

    def log(self, pod, container):
        self._request()
        return pod["log"]

    def create(self, job):
        self._request()
        task = job["metadata"]["labels"][TASK_LABEL].removeprefix("paperclip-backup-")
        point = job["spec"]["template"]["spec"]["containers"][0]["env"][-1].get("value")
        job["metadata"]["name"] = name = str(self.requests)
        status, log = {"phase": "Succeeded"}, ""
        if step := self.failing.get(task):
            ended = {"exitCode": 1, "message": "error: it broke"}
            status = {"containerStatuses": [{"name": step, "state": {"terminated": ended}}]}
            if task == "restore" and step != "fetch":
                self.data = "half"
        else:
            log = self._do(task, point)
        self.pods[name] = {"metadata": job["metadata"], "status": status, "log": log}
        return job

    def _do(self, task, point):
        if task == "list":
            common = {"time": "2026-01-01T00:00:00.123456789Z", "hostname": "dev"}
            return json.dumps([common | {"id": k, "tags": [v[0]]} for k, v in self.saved.items()])
        if task == "verify":
            return "about image=another\nabout volumes=data shell-home"
        assert not self.is_running
        if task == "restore":
            self.data = self.saved[point][1]
            return ""
        self.saved[name := str(len(self.saved)) * 64] = task, self.data
        return f"saved {name}"


@pytest.fixture
def model(rendered):
    return Model(rendered)


@pytest.mark.parametrize("interruption", [Killed, KeyboardInterrupt, Failure])
def test_interrupted_at_any_request_it_can_be_run_again_with_nothing_lost(rendered, interruption):
    for request in itertools.count(1):
        model = Model(rendered)
        model.stop_at, model.stop_with = request, interruption
        try:
            model.restore()
            break
        except interruption:
            assert model.data == "newer" or ("before-restore", "newer") in model.saved.values()
        model.restore()
        assert (model.data, model.is_running) == ("older", True)
        assert ("before-restore", "newer") in model.saved.values()
    assert request > 25


def test_the_plan_names_what_differs_and_saying_no_changes_nothing(model):
    def refuse(plan):
        raise Failure(plan)

    with pytest.raises(Failure) as refusal:
        model.restore(confirm=refuse, save_first=False)
    for words in ("NOT saved", "shell-home has no place here", "saved under another"):
        assert words in str(refusal.value)
    assert (model.data, model.held) == ("newer", {})


def test_the_plan_does_not_name_the_claim_that_holds_the_backups():
    plans, backup = [], {"volume": {}, "password": KEYS["password"]}
    Model(render_minimal(paperclip={}, backup=backup)).restore(confirm=plans.append)
    assert "  the volume paperclip-data\n" in plans[0]
    assert "paperclip-backup" not in plans[0]


def test_the_plan_names_the_folder_and_the_image_of_a_patched_pod():
    mount = {"name": "data", "mountPath": "/paperclip", "subPath": "home"}
    url = {"name": "DATABASE_URL", "value": "postgres://paperclip@db/paperclip"}
    pod = {
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "mine"}}],
        "containers": [
            {"name": "paperclip", "$patch": "delete"},
            {"name": "paperclip-shell", "volumeMounts": [mount]},
            {"name": "renamed", "image": "fork:1", "volumeMounts": [mount], "env": [url]},
        ],
    }
    patches = {"Deployment/paperclip": {"spec": {"template": {"spec": pod}}}}
    backup = {"bucket": "backups", **KEYS}
    plans = []
    model = Model(render_minimal(paperclip={"shell": {}}, backup=backup, patches=patches))
    model.restore(confirm=plans.append)
    assert "  the volume mine/home\n" in plans[0]
    assert "this stack runs fork:1." in plans[0]


@pytest.mark.parametrize(
    "failing", [{"verify": "fetch"}, {"before-restore": "dump-database"}, {"restore": "fetch"}]
)
def test_a_failure_before_the_first_overwrite_leaves_it_running(model, failing):
    model.failing = failing
    with pytest.raises(Failure, match="it broke"):
        model.restore()
    assert (model.data, model.is_running) == ("newer", True)


def test_a_state_past_saving_is_given_up_only_on_request(model):
    model.failing = {"before-restore": "dump-database"}
    with pytest.raises(Failure, match="--no-save"):
        model.restore()
    model.restore(save_first=False)
    assert model.data == "older"


def test_half_restored_it_stays_stopped_until_it_goes_on_or_back(model, capsys):
    for failing in ({"restore": "put-back"}, {"restore": "fetch"}, {"verify": "fetch"}):
        model.failing = failing
        with pytest.raises(Failure):
            model.restore()
        assert (model.data, model.is_running) == ("half", False)
    assert f"To go back: stackctl restore 11111111 {PLACE}" in capsys.readouterr().err
    model.failing = {}
    assert "To undo" not in model.restore("11111111")
    assert (model.data, model.is_running, len(model.saved)) == ("newer", True, 2)


def test_going_on_does_not_try_to_save_what_is_half_restored(model, capsys):
    model.failing = {"restore": "put-back"}
    with pytest.raises(Failure):
        model.restore(save_first=False)
    assert f"To go on: stackctl restore --no-save {PLACE}" in capsys.readouterr().err


def test_the_way_back_is_given_when_the_restored_data_does_not_boot(model, capsys, monkeypatch):
    monkeypatch.setattr(Hold, "wait_until_ready", Mock(side_effect=Failure("gave up")))
    with pytest.raises(Failure, match="gave up"):
        model.restore()
    assert f"To undo: stackctl restore 11111111 {PLACE}" in capsys.readouterr().err
