"""The installed package, used from a folder that is not this checkout."""

import os
import re
import shutil
import sys
import sysconfig
import tomllib
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.support.sandbox import PINNED_PACKAGES, PROJECT, run, wait_for

pytestmark = pytest.mark.slow

PIP = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]


# Prints whether each released name gives the very objects of its new name.
SAME_OBJECTS = """
import {first}
from components import Paperclip
import components.stack.deploy, components.stack.reference, policies.config, policies.pages
from agent_stack import components as new_components, policies as new_policies
from agent_stack.components.stack import deploy, reference
from agent_stack.policies import config, pages
assert (components, policies, Paperclip) == (new_components, new_policies, new_components.Paperclip)
assert (policies.config, policies.pages, components.stack.reference) == (config, pages, reference)
assert deploy is components.deploy
"""


def install(folder, *requirement):
    """Makes a virtualenv with only this package of its own. It borrows our dependencies."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    # Old pip finds itself only in a virtualenv's own folder.
    (packages / "pip").symlink_to(Path(sysconfig.get_path("purelib"), "pip"))
    run([folder / "bin/python", *PIP, "--ignore-installed", *requirement], env=None, cwd=folder)
    return folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder):
    """Commits everything, and returns the commit's id."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for step in (["add", "."], ["commit", "--message=test"]):
        run([*git, *step], env=None, cwd=folder)
    return run(["git", "rev-parse", "HEAD"], None, folder).stdout.strip()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("agent_stack", "components", "policies", "stackctl"):
        shutil.copytree(PROJECT / name, folder / name, symlinks=True)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(PROJECT / name, folder)
    run(["git", "init"], env=None, cwd=folder)
    commit(folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """The wheel as `build` makes it, by way of the source distribution."""
    folder = tmp_path_factory.mktemp("dist")
    run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository], None)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("venv"), wheel)


@pytest.fixture(scope="module", params=["wheel", "editable"])
def python(request, repository, tmp_path_factory):
    if request.param == "wheel":
        return request.getfixturevalue("from_wheel") / "bin/python"
    return install(tmp_path_factory.mktemp("venv"), "--editable", repository) / "bin/python"


def test_the_wheel_takes_no_common_folder_name_and_has_the_data_files(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    top = {name.partition("/")[0] for name in names if ".dist-info/" not in name}
    assert top == {"agent_stack", "stackctl", "components.py", "policies.py"}
    data = {"components/scripts/claude-local.sh", "policies/images.yaml", "py.typed"}
    data |= {"components/default_images.yaml"}
    assert {f"agent_stack/{name}" for name in data} <= set(names)


@pytest.mark.parametrize("first", ["components, policies", "agent_stack"])
def test_the_released_names_give_the_same_objects(python, first, tmp_path):
    # Neither a folder of manifests nor one that `stackctl pack` wrote is Python code to import.
    write(tmp_path, {"components/kustomization.yaml": "", "policies/__main__.py": ""})
    run([python, "-c", SAME_OBJECTS.format(first=first)], None, cwd=tmp_path)


@pytest.mark.parametrize("first", ["components, policies", "agent_stack"])
def test_they_do_in_a_checkout_too(first):
    run([sys.executable, "-c", SAME_OBJECTS.format(first=first)], None, cwd=PROJECT)


@pytest.mark.parametrize("first", ["", "import agent_stack.policies"])
@pytest.mark.parametrize(
    ("files", "module"),
    [
        (["policies/__init__.py", "policies/config.py"], "policies.config"),
        (["policies/config.py"], "policies.config"),
        (["policies.py"], "policies"),
    ],
    ids=["package", "no __init__.py", "module"],
)
def test_the_users_own_code_keeps_its_name(python, first, files, module, tmp_path):
    write(tmp_path, dict.fromkeys(files, "MINE = True"))
    program = f"{first}\nfrom {module} import MINE\nfrom agent_stack.policies.config import Config"
    run([python, "-c", program], None, cwd=tmp_path)


def test_a_module_still_runs_by_its_released_name(python, tmp_path):
    run([python, "-m", "policies.pages", tmp_path], None, cwd=tmp_path)
    assert (tmp_path / "rwo-rolling-update.md").is_file()


def test_an_install_from_a_git_url_checks_a_stack_file_anywhere(repository, tmp_path):
    stackctl = install(tmp_path / "venv", f"git+{repository.as_uri()}") / "bin/stackctl"
    stack_file = shutil.copy(PROJECT / "Pulumi.dev.yaml", tmp_path)
    assert "0 errors" in run([stackctl, "check", "--config", stack_file], None, tmp_path).output
    version = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["version"]
    assert run([stackctl, "--version"], None, tmp_path).stdout == f"stackctl {version}\n"


@pytest.fixture(params=["wheel", "git"])
def installed(request, repository, tmp_path):
    """A stackctl that is installed for the user, and the line that should pin it in a project."""
    if request.param == "wheel":
        line = f"./vendor/{request.getfixturevalue('wheel').name}"
        return request.getfixturevalue("from_wheel") / "bin", line
    head = run(["git", "rev-parse", "HEAD"], None, repository).stdout.strip()
    programs = install(tmp_path / "venv", f"git+{repository.as_uri()}") / "bin"
    # Only this one has uv, so the other shows that pip alone will do.
    (programs / "uv").symlink_to(Path(sys.executable).with_name("uv"))
    return programs, f"git+{repository.as_uri()}@{head}#egg=agent-stack"


def test_a_project_from_init_is_checked_reviewed_examined_and_upgraded(
    installed, repository, fresh_sandbox, tmp_path
):
    (programs, line), desk = installed, tmp_path / "desk"
    path = {"PATH": f"{fresh_sandbox.sandbox.bin}:{programs}:{os.defpath}"}
    env = fresh_sandbox.env | PINNED_PACKAGES | path

    def offline(*arguments, folder=desk):
        """With no Pulumi, passphrase or cluster, as on a fork."""
        bare = {name: value for name, value in os.environ.items() if "PULUMI" not in name}
        bare |= PINNED_PACKAGES | {"PATH": f"{programs}:{os.defpath}", "HOME": str(Path.home())}
        return run(["stackctl", *arguments], bare | {"PULUMI_HOME": str(tmp_path)}, folder)

    init = ["stackctl", "init", "desk", "--context", "sandbox", "--host", "desk.example.com"]
    run(init, env, tmp_path, timeout=600)
    requirements = desk / "requirements.txt"
    assert requirements.read_text().splitlines()[1:] == [line]
    assert '"agent-stack:paperclip"' in (desk / ".venv/stack.schema.json").read_text()
    assert "0 errors, 0 warnings" in offline("check").stdout
    deployed = run(["pulumi", "up", "-yf", "--policy-pack", "policies"], env, desk)
    assert "agent-stack" in deployed.stdout.partition("Policies:")[2]
    assert "Failed: 0." in run(["stackctl", "doctor"], env, desk).stdout

    commit(desk)
    fork = tmp_path / "fork"
    run(["git", "clone", desk, fork], None)
    for stack_file in (it / "Pulumi.desk.yaml" for it in (desk, fork)):
        stack_file.write_text(stack_file.read_text().replace("desk.example", "new.example"))
    assert "new.example.com" in offline("diff", "--base", "main").stdout
    review = ("ci", "review", "--base", "origin/main", "--out", tmp_path / "review")
    assert "new.example.com" in offline(*review, folder=fork).stdout

    # The next commit has the same version number, which an installer may take for no change.
    newer = tmp_path / "newer"
    run(["git", "clone", repository, newer], None)
    defaults = newer / "components/default_images.yaml"
    defaults.write_text(re.sub(r"/restic:\S+", "/restic:0.99.0", defaults.read_text()))
    requirements.write_text(f"git+{newer.as_uri()}@{commit(newer)}#egg=agent-stack\n")
    upgraded = offline("render")
    assert "Installing requirements.txt" in upgraded.stderr
    assert "restic:0.99.0" in upgraded.stdout
    reviewed = offline("diff", "--base", "main").stdout
    assert re.search(r"- .*restic:\S+\n.*\+ .*restic:0\.99\.0", reviewed)
    assert "Installing" not in offline("--version").stderr


def documented_program():
    page = (PROJECT / "docs/components.md").read_text()
    source = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len(source.splitlines()) <= 15
    return source


def test_the_manuals_example_deploys_beside_the_users_own_folders(fresh_sandbox, from_wheel):
    own_code = "from components.network import MINE\nfrom policies.tags import MINE\n"
    program = fresh_sandbox.program(documented_program() + own_code)
    folders = ["components/__init__.py", "components/network.py", "policies/tags.py"]
    write(program.folder, dict.fromkeys(folders, "MINE = True"))
    (program.folder / ".venv").unlink()
    (program.folder / ".venv").symlink_to(from_wheel)

    def stackctl(*arguments):
        return run([from_wheel / "bin/stackctl", *arguments], program.env, program.folder)

    stackctl("pack", "guard")
    assert "0 errors" in stackctl("check", "--stack", program.stack).stdout
    with ThreadPoolExecutor() as background:
        up = background.submit(program.pulumi, "up", "--yes", "--policy-pack", "guard")
        wait_for(lambda: up.done() or fresh_sandbox.get("namespace", "paperclip-system"), 120)
        keys = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "made-up")
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3-keys"}}
        if not up.done():
            fresh_sandbox.apply(secret | {"stringData": keys}, namespace="paperclip-system")
    assert "agent-stack" in up.result().stdout.partition("Policies:")[2]

    ids = {
        it["metadata"]["name"].partition("-")[0]: it["metadata"]["uid"]
        for it in fresh_sandbox.list("configmaps", "default")
    }
    host = f"{ids['record']}.example.com"
    (ingress,) = fresh_sandbox.list("ingresses", "paperclip-system")
    assert ingress["spec"]["rules"][0]["host"] == host
    assert host in program.pulumi("stack", "output", "url").stdout
    deployed = fresh_sandbox.kubectl("get", "deploy,cm", "-n", "paperclip-system", "-oyaml").stdout
    assert ids["bucket"] in deployed


@pytest.mark.parametrize(
    ("file", "virtualenv"), [("Pulumi.yaml", ".venv"), ("policies/PulumiPolicy.yaml", "../.venv")]
)
def test_the_official_language_host_finds_its_virtualenv_and_requirements(file, virtualenv):
    runtime = yaml.safe_load((PROJECT / file).read_text())["runtime"]
    assert runtime["options"] == {"toolchain": "pip", "virtualenv": virtualenv}
    assert (PROJECT / file).with_name("requirements.txt").is_file()
