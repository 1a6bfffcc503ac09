"""Each kind of kubeconfig that kubectl accepts, against the real API server."""

import base64
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from stackctl.cli import main
from stackctl.errors import BadInput, Unreachable
from stackctl.live.cluster import POD, Cluster
from stackctl.sandbox import control_plane
from tests.support import workloads
from tests.support.kubelet import serving_kubelet
from tests.support.sandbox import PROJECT, run
from tests.support.sign_in import Authority, proxy_to

CONTEXT = "kind-dev"
V1 = "client.authentication.k8s.io/v1"
SECRET = "hunter-two-is-secret"
AUTHORITY = Authority()
KINDS = {}


@dataclass
class Kubeconfig:
    """Starts as one file with a static token. A test edits it, and then calls `use`."""

    folder: Path
    cluster: dict
    user: dict
    token: str
    closed_port: str
    proxy_port: int = 0
    is_split: bool = False

    def plugin(self, status=None, *, before="", version=V1, **options):
        """A script beside the user's file, which notes each run."""
        script = self.folder / "users" / "plugin"
        script.parent.mkdir(exist_ok=True)
        self.answer(status or {"token": self.token}, version)
        script.write_text(f'#!/bin/sh\necho >>"$0.runs"\n{before}\ncat "$0.answer"\n')
        script.chmod(0o755)
        command = {"apiVersion": version, "command": str(script), "interactiveMode": "Never"}
        self.user = {"exec": command | options}

    def answer(self, status, version=V1):
        credential = {"apiVersion": version, "kind": "ExecCredential", "status": status}
        (self.folder / "users" / "plugin.answer").write_text(json.dumps(credential))

    @property
    def runs(self):
        return len((self.folder / "users" / "plugin.runs").read_text())

    def use(self, monkeypatch):
        parts = {
            "contexts": [{"name": CONTEXT, "context": {"cluster": "own", "user": "me"}}],
            "clusters": [{"name": "own", "cluster": self.cluster}],
            "users": [{"name": "me", "user": self.user}],
        }
        files = {f"{key}/config": yaml.safe_dump({key: parts[key]}) for key in parts}
        # The first file that has a name wins, and an empty or absent one is skipped.
        files |= {"empty": "", "later": yaml.safe_dump({"users": [{"name": "me", "user": {}}]})}
        if not self.is_split:
            files = {"config": yaml.safe_dump(parts)}
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        listed = os.pathsep.join(str(self.folder / name) for name in ("absent", *files))
        monkeypatch.setenv("KUBECONFIG", listed)


@pytest.fixture(scope="module")
def server(start_sandbox, tmp_path_factory):
    """A sandbox that also accepts client certificates, with one pod whose kubelet answers."""
    trusted, configure = tmp_path_factory.mktemp("clients") / "ca.crt", control_plane.configure
    trusted.write_text(AUTHORITY.certificate)

    def trusting(*arguments):
        commands = configure(*arguments)
        commands["kube-apiserver"].append(f"--client-ca-file={trusted}")
        return commands

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(control_plane, "configure", trusting)
        with start_sandbox() as sandbox, serving_kubelet(sandbox) as kubelet:
            patch.undo()
            kubelet.on_log = lambda call: "a log"
            kubelet.on_exec = lambda call: (0, call.stdin.decode(), "")
            sandbox.apply(workloads.deployment(), namespace="default")
            sandbox.wait_until("deployment", "app", type="Available")
            yield sandbox


@pytest.fixture
def unserved(tmp_path):
    """A kubeconfig whose server is a closed port."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        closed = f"https://127.0.0.1:{held.getsockname()[1]}"
        yield Kubeconfig(tmp_path, {"server": closed}, {"token": SECRET}, SECRET, closed)


@pytest.fixture
def config(server, unserved):
    own = yaml.safe_load(server.sandbox.kubeconfig.read_text())
    unserved.cluster, unserved.user = own["clusters"][0]["cluster"], own["users"][0]["user"]
    unserved.token = unserved.user["token"]
    with proxy_to(urlsplit(unserved.cluster["server"]).port) as unserved.proxy_port:
        yield unserved


def kind(edit):
    KINDS[edit.__name__] = edit
    return edit


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@kind
def plugin_v1(config):
    config.plugin()


@kind
def plugin_v1beta1(config):
    config.plugin(version=f"{V1}beta1")


@kind
def plugin_that_returns_a_certificate(config):
    certificate, key = AUTHORITY.issue("me")
    config.plugin({"clientCertificateData": certificate, "clientKeyData": key})


@kind
def plugin_that_needs_exec_info(config):
    server = shlex.quote(config.cluster["server"])
    check = f'echo "$KUBERNETES_EXEC_INFO" | grep -qF {server} && test "$A$1" = ab || exit 1'
    given = {"env": [{"name": "A", "value": "a"}], "args": ["b"]}
    config.plugin(before=check, provideClusterInfo=True, **given)


@kind
def tls_server_name(config):
    """The API server's certificate is not valid for this address, which a proxy stands behind."""
    http_proxy(config)
    config.cluster["server"] = config.closed_port.replace("127.0.0.1", "127.0.0.2")
    config.cluster["tls-server-name"] = "kubernetes.default.svc"


@kind
def separate_files_with_relative_paths(config):
    config.is_split = True
    config.plugin(command="./plugin")
    (config.folder / "clusters").mkdir()
    shutil.copy(config.cluster["certificate-authority"], config.folder / "clusters" / "ca.crt")
    config.cluster["certificate-authority"] = "ca.crt"


@kind
def http_proxy(config, scheme="http"):
    """Only the proxy knows the way to the API server."""
    config.cluster["server"] = config.closed_port
    config.cluster["proxy-url"] = f"{scheme}://127.0.0.1:{config.proxy_port}"


@kind
def socks_proxy(config):
    http_proxy(config, "socks5")


@kind
def embedded_certificates(config):
    certificate, key = map(encoded, AUTHORITY.issue("me"))
    config.user = {"client-certificate-data": certificate, "client-key-data": key}
    authority = Path(config.cluster.pop("certificate-authority")).read_text()
    config.cluster["certificate-authority-data"] = encoded(authority)


@kind
def token_file(config):
    (config.folder / "token").write_text(f"{config.token}\n")
    config.user = {"tokenFile": "token"}


@pytest.mark.parametrize("name", KINDS)
def test_what_kubectl_accepts_serves_objects_logs_and_exec(server, config, monkeypatch, name):
    KINDS[name](config)
    config.use(monkeypatch)
    as_user = server.env | {"KUBECONFIG": os.environ["KUBECONFIG"]}
    run(["kubectl", "--context", CONTEXT, "get", "pods"], as_user)
    (temporary := config.folder / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))

    cluster = Cluster(CONTEXT)
    (pod,) = cluster.list(POD, "default")
    assert cluster.log(pod, "app") == "a log"
    assert cluster.execute(pod, "app", ["cat"], stdin="text") == (0, "text", "")
    assert list(temporary.iterdir()) == []


def test_the_server_name_is_verified(config, monkeypatch):
    config.cluster["tls-server-name"] = "other.example.test"
    config.use(monkeypatch)
    with pytest.raises(Unreachable, match=r"not valid for 'other\.example\.test'"):
        Cluster(CONTEXT).list(POD)


def test_a_plugin_runs_once_for_many_requests(config, monkeypatch):
    config.plugin({"token": config.token, "expirationTimestamp": "2999-01-01T00:00:00Z"})
    config.use(monkeypatch)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(Cluster(CONTEXT).list, [POD] * 8))
    assert config.runs == 1


def test_a_plugin_runs_again_once_its_token_has_expired(config, monkeypatch):
    config.plugin({"token": config.token, "expirationTimestamp": "2001-01-01T00:00:00Z"})
    config.use(monkeypatch)
    cluster = Cluster(CONTEXT)
    assert cluster.list(POD) == cluster.list(POD)
    assert config.runs == 2


@pytest.mark.parametrize("credential", ["token", "certificate"])
def test_a_refused_credential_is_renewed_and_the_request_repeated(config, monkeypatch, credential):
    config.use(monkeypatch)
    (pod,) = Cluster(CONTEXT).list(POD, "default")
    stale, fresh = {"token": SECRET}, {"token": config.token}
    if credential == "certificate":
        keys = ("clientCertificateData", "clientKeyData")
        stale, fresh = (
            dict(zip(keys, it.issue("me"), strict=True)) for it in (Authority(), AUTHORITY)
        )
    calls = [
        lambda cluster: cluster.patch(pod, {"metadata": {"labels": {"by": credential}}}),
        lambda cluster: cluster.execute(pod, "app", ["cat"], stdin="text").stdout,
    ]
    config.plugin()
    config.use(monkeypatch)
    for call in calls:
        config.answer(stale)
        cluster = Cluster(CONTEXT)
        with pytest.raises(Unreachable, match="does not accept your credentials"):
            cluster.list(POD)
        config.answer(fresh)
        assert call(cluster)


def doctor(capsys):
    status = main(["doctor", "--config", str(PROJECT / "Pulumi.dev.yaml")])
    return status, "".join(capsys.readouterr())


LONG_VALUE = [{"name": "PASS", "value": SECRET}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"command": "no-such-login", "installHint": "Get it\nfrom the wiki."},
            "plugin, no-such-login, is not installed. Get it from the wiki.",
        ),
        ({"command": "./config"}, "./config, cannot be run: Permission denied"),
        (
            {"before": 'cat "$0.answer"; echo "Log in, $PASS" >&2; exit 3', "env": LONG_VALUE},
            "exited with 3. Log in, [hidden]",
        ),
        ({"before": f"echo token={SECRET} >&2; exit 1"}, "exited with 1. token=[hidden]"),
        ({"before": f"echo {SECRET}; exit"}, "gave no token or certificate"),
        ({"before": "echo 7; exit"}, "gave no token or certificate"),
        ({"status": {"other": SECRET}}, "gave no token or certificate"),
        ({"apiVersion": f"{V1}beta1"}, f"in an ExecCredential of {V1}beta1"),
    ],
)
def test_a_plugin_that_fails_is_explained_with_no_secret(
    unserved, monkeypatch, capsys, options, message
):
    unserved.plugin(**options)
    unserved.use(monkeypatch)
    status, output = doctor(capsys)
    assert (status, message in output, SECRET in output) == (1, True, False), output


@pytest.mark.parametrize(
    ("cluster", "user", "message"),
    [
        ({"server": None}, {}, "lacks the cluster or the user of kind-dev"),
        ({"server": "https://127.0.0.1:port"}, {}, "is not a URL"),
        ({"certificate-authority": "absent"}, {}, "missing or invalid"),
        ({"proxy-url": f"ftp://me:{SECRET}@127.0.0.1"}, {}, "http, https or socks5"),
        ({}, {"client-certificate-data": encoded(SECRET)}, "missing or invalid"),
        ({}, {"token": None, "exec": {"args": [SECRET]}}, "missing or invalid"),
        ({}, {"token": f"{SECRET}\nmore"}, "missing or invalid"),
        ({}, {"auth-provider": {"name": "oidc"}}, "use an exec plugin"),
    ],
)
def test_a_wrong_entry_is_bad_input(unserved, monkeypatch, capsys, cluster, user, message):
    unserved.cluster |= cluster
    unserved.user |= user
    unserved.use(monkeypatch)
    status, output = doctor(capsys)
    assert (status, message in output, SECRET in output) == (2, True, False), output


@pytest.mark.parametrize("text", [f"users: [{SECRET}", f"- {SECRET}", f"users: [{SECRET}, b]"])
def test_a_file_that_is_no_kubeconfig_is_named(tmp_path, monkeypatch, capsys, text):
    (tmp_path / "config").write_text(text)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    assert doctor(capsys) == (2, f"stackctl doctor: {tmp_path}/config is not a valid kubeconfig\n")


@pytest.mark.parametrize("server", [5, None, ["a"]])
def test_a_server_that_is_no_text_is_refused(tmp_path, monkeypatch, server):
    config = {
        "clusters": [{"name": "a", "cluster": {"server": server}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with pytest.raises(BadInput, match="lacks the cluster or the user of a"):
        Cluster("a")


def test_only_a_connection_imports_the_official_client():
    script = (
        "import sys, stackctl.cli as cli, stackctl.live.fixes\n"
        "for name in cli.COMMANDS: cli.build_parser(name)\n"
        "sys.exit('kubernetes' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
