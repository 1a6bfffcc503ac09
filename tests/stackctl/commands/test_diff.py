import importlib
import json
import shutil
import subprocess
import sys

import pytest

from tests.support.manifests import CLAIM, HEALTHY, OUTAGE, config_map, stackctl, write
from tests.support.stacks import ROOT

ONE_CLAIM = """\
from components import Volume, VolumeSettings
from components.claim import NAME

Volume(NAME, VolumeSettings(), namespace="shop")
"""
WAIVED = OUTAGE.replace(
    "  name: web\n",
    "  name: web\n  annotations: {waiver.agent-stack/rwo-rolling-update: one node}\n",
    1,
)


@pytest.fixture
def diff(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(old, new, *arguments):
        write(tmp_path, {"old/all.yaml": old, "new.yaml": new})
        status, out, err = stackctl(capsys, "diff", "old", "new.yaml", "--format=json", *arguments)
        return status, json.loads(out) if out else err

    return run


def statuses(report):
    return [it["status"] for it in report["findings"] if it["rule"] == "rwo-rolling-update"]


@pytest.mark.parametrize(
    ("old", "new", "status", "findings"),
    [
        (HEALTHY, OUTAGE, 1, ["new"]),
        (OUTAGE, OUTAGE, 0, []),
        (OUTAGE, CLAIM, 0, ["fixed"]),
        (OUTAGE, WAIVED, 0, ["waived"]),
        (WAIVED, OUTAGE, 1, ["new"]),
    ],
)
def test_only_a_new_error_blocks(diff, old, new, status, findings):
    exit_status, report = diff(old, new)
    assert (exit_status, statuses(report)) == (status, findings)


def test_a_new_finding_has_its_place(diff):
    finding = diff(HEALTHY, OUTAGE)[1]["findings"][0]
    assert (finding["file"], finding["kind"], finding["name"]) == ("new.yaml", "Deployment", "web")
    assert finding["line"] in (7, 8)


def tokens(report):
    return [f"--accept={blocker['token']}" for blocker in report["blockers"]]


def test_each_object_is_accepted_apart(diff):
    old = f"{CLAIM}---\n{CLAIM.replace('name: data', 'name: more')}"
    status, report = diff(old, "")
    first, second = tokens(report)
    assert (status, diff(old, "", first)[0], diff(old, "", first, second)[0]) == (1, 1, 0)
    assert diff(old, "", first, second)[1]["verdict"].startswith("Accepted, data-loss")


def test_a_new_error_can_be_accepted(diff):
    assert diff(HEALTHY, OUTAGE, *tokens(diff(HEALTHY, OUTAGE)[1]))[0] == 0


def test_a_token_accepts_no_other_change_to_its_object(diff):
    (token,) = tokens(diff(CLAIM, CLAIM.replace("1Gi", "900Mi"))[1])
    for other in (CLAIM.replace("1Gi", "100Mi"), config_map()):
        status, report = diff(CLAIM, other, token)
        assert (status, len(report["unusedTokens"])) == (1, 1)


def test_unreadable_input_is_not_taken_for_a_deletion(diff):
    status, message = diff(CLAIM, CLAIM + "  a: [")
    assert status == 2
    assert "new.yaml:" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give either OLD and NEW"),
        (["a.yaml"], "give either OLD and NEW"),
        (["--stack", "dev"], "give either OLD and NEW"),
        (["a", "b", "--base", "HEAD"], "give either OLD and NEW"),
        (["absent.yaml", "b"], "absent.yaml:1: cannot be read"),
        (["a", "b", "--accept", "PersistentVolumeClaim/data"], "expected a token"),
        (["--stack", "dev", "--base", "HEAD"], "not a git repository"),
        ([str(ROOT), "b"], "name a stack file"),
    ],
)
def test_bad_usage_is_explained(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    status, _, err = stackctl(capsys, "diff", *arguments)
    assert status == 2
    assert cause in err


def test_manifests_do_not_import_pulumi(tmp_path):
    write(tmp_path, {"a.yaml": CLAIM})
    check = "main(['diff', 'a.yaml', 'a.yaml']); sys.exit('pulumi' in sys.modules)"
    source = f"import sys; from stackctl.cli import main; {check}"
    assert subprocess.run([sys.executable, "-c", source], cwd=tmp_path).returncode == 0


class Repository:
    """This project, in a subfolder of a repository."""

    def __init__(self, root):
        self.root, self.project = root, root / "infra"
        shutil.copytree(ROOT / "components", self.project / "components")
        for name in ("__main__.py", "Pulumi.yaml", "Pulumi.dev.yaml"):
            shutil.copy(ROOT / name, self.project)
        write(root, {".gitignore": "__pycache__\n", ".gitattributes": "*.py export-ignore\n"})
        self.git("init", "--initial-branch=main")
        self.commit("Start")
        self.git("tag", "start")

    def git(self, *arguments):
        settings = ["user.name=Test", "user.email=test@example.test", "commit.gpgSign=false"]
        options = [word for setting in settings for word in ("-c", setting)]
        return subprocess.check_output(["git", *options, *arguments], cwd=self.root, text=True)

    def commit(self, message):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)

    def keep_only_a_claim(self, name):
        write(self.project, {"components/claim.py": f"NAME = {name!r}", "__main__.py": ONE_CLAIM})
        self.commit("Keep only a claim")

    def edit(self, name, old, new):
        text = (self.project / name).read_text()
        assert old in text
        (self.project / name).write_text(text.replace(old, new))

    def diff(self, stack="dev", base="start"):
        arguments = ["diff", "--stack", stack, f"--base={base}", "--format=json"]
        command = [sys.executable, "-m", "stackctl", *arguments]
        done = subprocess.run(command, cwd=self.project, capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


@pytest.mark.slow
def test_the_old_side_is_rendered_by_the_old_code_and_nothing_is_touched(repository):
    repository.keep_only_a_claim("before")
    repository.edit("components/claim.py", "before", "afterwards")
    repository.git("add", "--all")
    write(repository.root, {"untracked": "kept"})
    index = (repository.root / ".git/index").read_bytes()
    status, report = repository.diff(base="HEAD")
    assert (repository.root / ".git/index").read_bytes() == index
    changed = "M  infra/components/claim.py\n?? untracked\n"
    assert repository.git("status", "--short") == changed
    changes = [(it["name"], it["action"]) for it in report["changes"]]
    assert (status, changes) == (1, [("before", "delete"), ("afterwards", "create")])


@pytest.mark.slow
def test_code_that_is_already_imported_does_not_stand_in_for_the_old(
    repository, monkeypatch, capsys
):
    importlib.import_module("components")
    repository.keep_only_a_claim("before")
    (repository.project / "Pulumi.dev.yaml").unlink()
    monkeypatch.chdir(repository.project)
    out = stackctl(capsys, "diff", "--stack=dev", "--base=HEAD").out
    assert "data-loss: PersistentVolumeClaim shop/before (delete)" in out


@pytest.mark.slow
def test_a_commit_message_accepts_a_removed_stack_only_until_it_is_merged(repository):
    (repository.project / "Pulumi.dev.yaml").unlink()
    status, report = repository.diff()
    assert (status, {it["action"] for it in report["changes"]}) == (1, {"delete"})
    lines = "".join(f"Accept: {it['token']}\n" for it in report["blockers"])
    repository.commit(f"Remove dev\n\n{lines}")
    assert repository.diff()[0] == 0

    repository.git("revert", "--no-edit", "HEAD")
    (repository.project / "Pulumi.dev.yaml").unlink()
    assert repository.diff(base="HEAD")[0] == 1


@pytest.mark.slow
def test_a_new_stack_is_all_created(repository):
    (repository.project / "Pulumi.dev.yaml").rename(repository.project / "Pulumi.new.yaml")
    status, report = repository.diff("new")
    assert status == 0, report
    assert {it["action"] for it in report["changes"]} == {"create"}


@pytest.mark.slow
def test_what_is_wrong_with_the_base_is_named(repository):
    assert "no such commit" in repository.diff(base="absent")[1]
    assert "no such commit" in repository.diff(base="--all")[1]
    assert "did you mean dev" in repository.diff("deb")[1]
    repository.edit("__main__.py", "import pulumi", "import absent")
    repository.commit("Break the program")
    repository.edit("__main__.py", "import absent", "import pulumi")
    status, message = repository.diff(base="HEAD")
    commit = repository.git("rev-parse", "HEAD")[:10]
    assert status == 2
    assert f"{commit}:infra/Pulumi.dev.yaml: the program fails with ModuleNotFound" in message


@pytest.mark.slow
def test_a_stack_file_equals_its_own_render_and_a_copy_by_any_name(tmp_path, capsys):
    stack = ROOT / "Pulumi.frank.yaml"
    rendered = stackctl(capsys, "render", "--config", str(stack)).out
    write(tmp_path, {"rendered.yaml": rendered, "copy.yaml": stack.read_text()})
    for name in ("rendered.yaml", "copy.yaml"):
        status, out, _ = stackctl(capsys, "diff", str(tmp_path / name), str(stack))
        assert (status, out[:14]) == (0, "OK: no changes")
