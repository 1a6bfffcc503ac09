import pytest

from stackctl.errors import BadInput
from stackctl.init.pin import is_pinned, pin_of

COMMIT = "0123456789abcdef0123456789abcdef01234567"
WHEEL = "agent_stack-0.2.0-py3-none-any.whl"


@pytest.mark.parametrize(
    ("url", "pinned"),
    [
        ("https://me:token@git.example.test:8443/a.git", "https://git.example.test:8443/a.git"),
        ("https://token@git.example.test/a.git?private_token=b", "https://git.example.test/a.git"),
        ("ssh://git:password@git.example.test/a.git", "ssh://git@git.example.test/a.git"),
    ],
)
def test_a_git_url_is_pinned_to_its_commit_and_loses_its_credentials(url, pinned):
    vcs = {"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"}
    assert pin_of({"url": url, "vcs_info": vcs}) == (f"agent-stack @ git+{pinned}@{COMMIT}", {})


def test_a_repository_on_this_machine_is_named_in_the_form_that_older_pip_takes():
    origin = {"url": "file:///srv/a", "vcs_info": {"vcs": "git", "commit_id": COMMIT}}
    assert pin_of(origin).line == f"git+file:///srv/a@{COMMIT}#egg=agent-stack"


def test_a_download_is_pinned_to_its_digest():
    url = f"https://files.example.test/{WHEEL}"
    origin = {"url": f"{url}?signature=s", "archive_info": {"hashes": {"sha256": "ab"}}}
    assert pin_of(origin).line == f"agent-stack @ {url}#sha256=ab"


def test_a_wheel_on_this_machine_is_copied_into_the_project(tmp_path):
    wheel = tmp_path / "my files" / WHEEL
    origin = {"url": wheel.as_uri(), "archive_info": {}}
    assert pin_of(origin) is None
    wheel.parent.mkdir()
    wheel.write_bytes(b"PK")
    assert pin_of(origin) == (f"./vendor/{WHEEL}", {f"vendor/{WHEEL}": b"PK"})


def test_an_unknown_origin_never_becomes_a_bare_name():
    assert pin_of({}) is None


def test_requirements_that_exist_must_name_the_package(tmp_path):
    (tmp_path / "requirements.txt").write_text("# agent-stack\nrequests\n")
    with pytest.raises(BadInput, match="does not name agent-stack"):
        is_pinned(tmp_path)
    (tmp_path / "requirements.txt").write_text(f"requests\n./vendor/{WHEEL}\n")
    assert is_pinned(tmp_path)
