"""Real OpenSSH reads the keys as they are rendered. The image's own sshd is not run."""

import shlex
import subprocess

import pytest

from stackctl.toolchain.cache import ensure
from tests.support.applications import Node
from tests.support.stacks import render_settings, settings_of
from tests.support.tools import OPENSSH

pytestmark = pytest.mark.slow


def test_each_authorized_key_is_accepted_and_no_other(tmp_path):
    programs = ensure(OPENSSH)

    def new_key(name):
        options = ["-q", "-t", "ed25519", "-N", "", "-C", f"{name}'s laptop"]
        subprocess.run([programs / "ssh-keygen", *options, "-f", tmp_path / name], check=True)
        return (tmp_path / f"{name}.pub").read_text()

    public = {name: new_key(name) for name in ("host", "first", "second", "other")}
    keys = {"existing": None, "authorized": [public["first"], public["second"]]}
    rendered = render_settings(settings_of("frank", ruflo={"shell": {"sshKeys": keys}}))
    pod = Node(tmp_path, rendered, {}, [programs]).pod(
        rendered["Deployment/ruflo"]["spec"]["template"]
    )
    shell = pod.container("ruflo-shell")
    (tmp_path / "sshd_config").write_text(
        f"HostKey {tmp_path}/host\n"
        # The image copies this file to ~/.ssh, and has the same two settings.
        f"AuthorizedKeysFile {shell.local('/etc/ssh-keys/authorized_keys')}\n"
        "StrictModes no\nPasswordAuthentication no\n"
    )
    (tmp_path / "known_hosts").write_text(f"localhost {public['host']}")
    sshd = shlex.join([str(programs / "sshd"), "-i", "-e", "-f", f"{tmp_path}/sshd_config"])
    options = {
        "ProxyCommand": sshd,
        "UserKnownHostsFile": tmp_path / "known_hosts",
        "IdentitiesOnly": "yes",
        "BatchMode": "yes",
    }

    def log_in(key):
        settings = [f"-o{name}={value}" for name, value in options.items()]
        command = ["ssh", "-v", "-F", "none", *settings, "-i", tmp_path / key, "localhost", "true"]
        return shell.run(command, {"SHELL": "/bin/sh"}).stderr

    assert "Authenticated to localhost" in log_in("first")
    assert "Authenticated to localhost" in log_in("second")
    assert "Permission denied (publickey" in log_in("other")
