import io
import os
import platform
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stackctl.errors import BadInput
from stackctl.toolchain.cache import ensure
from stackctl.toolchain.pulumi_programs import find_provider, find_pulumi, link_provider
from stackctl.toolchain.sources import Conda, Go, Unavailable
from stackctl.toolchain.tools import PROVIDER_VERSION, PULUMI_VERSION
from tests.support.tools import CURRENT_PULUMI, Release

SDK = f"/sdk/pulumi-v{PULUMI_VERSION}-linux-x64.tar.gz"
PLUGIN = f"/plugins/pulumi-resource-kubernetes-v{PROVIDER_VERSION}-linux-amd64.tar.gz"


def archive(*names):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size, member.mode = 8, 0o755
            tar.addfile(member, io.BytesIO(b"official"))
    return buffer.getvalue()


@pytest.fixture
def site(cache, monkeypatch, tmp_path):
    """The files of a download site on loopback, on a machine with neither Pulumi nor Go."""
    files = {}

    def link_from_conda(_, prefix):
        (tmp_path / "package").write_text("from conda")
        (prefix / "bin").mkdir()
        (prefix / "bin/pulumi").hardlink_to(tmp_path / "package")

    monkeypatch.setattr(Conda, "install", link_from_conda)
    monkeypatch.delenv("AGENT_STACK_PROVIDER", raising=False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200 if self.path in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("AGENT_STACK_PULUMI_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PATH", str(cache))
        monkeypatch.setattr(platform, "system", lambda: "Linux")
        monkeypatch.setattr(platform, "machine", lambda: "x86_64")
        yield files
        server.shutdown()


def test_pulumi_on_the_path_is_used_as_it_is(site, cache, tmp_path):
    (tmp_path / "pulumi").touch(mode=0o755)
    assert find_pulumi(str(tmp_path)) == tmp_path / "pulumi"
    assert not cache.exists()


def test_the_release_is_downloaded_once_with_its_language_host(site):
    site[SDK] = archive("pulumi/pulumi", "pulumi/pulumi-language-python")
    pulumi = find_pulumi("")
    site.clear()
    assert find_pulumi("") == pulumi
    assert os.access(pulumi, os.X_OK)
    assert pulumi.with_name("pulumi-language-python").read_text() == "official"


def test_the_provider_lands_where_the_engine_looks(site, tmp_path):
    site[PLUGIN] = archive("pulumi-resource-kubernetes")
    link_provider(tmp_path)
    plugin = tmp_path / "plugins" / f"resource-kubernetes-v{PROVIDER_VERSION}"
    assert (plugin / "pulumi-resource-kubernetes").read_text() == "official"


@pytest.mark.parametrize(
    "files",
    [{}, {SDK: b"<html>"}, {SDK: archive("pulumi/pulumi")[:60]}, {SDK: archive("README")}],
    ids=["absent", "a login page", "cut short", "another archive"],
)
def test_a_bad_download_falls_back_to_go_and_says_what_to_install(site, files):
    site.update(files)
    with pytest.raises(Unavailable, match=f"(?s){SDK}.*Go is not on PATH"):
        ensure(CURRENT_PULUMI)


def test_with_no_download_a_sandbox_takes_pulumi_from_conda_and_builds_nothing(site):
    assert find_pulumi("").read_text() == "from conda"


def test_a_build_leaves_the_file_in_condas_cache_as_it_was(site, monkeypatch, tmp_path):
    monkeypatch.setattr(Go, "install", lambda _, prefix: (prefix / "bin/pulumi").write_text("new"))
    assert (ensure(CURRENT_PULUMI) / "pulumi").read_text() == "new"
    assert (tmp_path / "package").read_text() == "from conda"


def test_a_provider_of_ones_own_is_used_if_it_can_be_run(site, monkeypatch, tmp_path):
    monkeypatch.setenv("AGENT_STACK_PROVIDER", str(tmp_path / "own"))
    with pytest.raises(BadInput, match="not an executable file"):
        find_provider()
    (tmp_path / "own").touch(mode=0o755)
    assert find_provider() == tmp_path / "own"


def test_another_makers_release_is_chosen_for_this_machine(site, tmp_path):
    site["/tool.linux-amd64.tar.gz"] = archive("tool-1.0/tool")
    url = os.environ["AGENT_STACK_PULUMI_MIRROR"] + "/tool.{system}-{machine}.tar.gz"
    Release("tool", url).install(tmp_path)
    assert (tmp_path / "bin/tool").read_text() == "official"
