import json

import pytest

from stackctl.sandbox.runner.images import IMAGES, image_name
from stackctl.toolchain import tools
from stackctl.toolchain.cache import ensure


@pytest.mark.parametrize(
    "reference",
    [
        "postgres",
        "postgres:17",
        "mirror.test:5000/library/postgres:17@sha256:ab",
        "postgres@sha256:ab",
    ],
)
def test_an_image_is_known_in_any_registry(reference):
    assert image_name(reference) == "postgres"


@pytest.mark.parametrize(
    ("repository", "stays"),
    [
        ("s3:http://127.0.0.1:9000/bucket/app", True),
        ("s3:https://s3.example.test/bucket/app", False),
        ("s3:s3.example.test/bucket/../../app", False),
    ],
)
def test_a_folder_stands_in_for_a_bucket_elsewhere(node, new_pod, repository, stays):
    env = [{"name": "RESTIC_REPOSITORY", "value": repository}]
    used = new_pod(image="restic/restic", env=env).container("app").env["RESTIC_REPOSITORY"]
    assert used == repository if stays else used.rpartition("/")[0] == str(node.buckets)


def test_paperclip_is_told_of_no_address_but_its_own(node, new_pod):
    node.images = IMAGES
    given = {
        "HOST": "0.0.0.0",
        "PAPERCLIP_PUBLIC_URL": "https://real.example.test",
        "PAPERCLIP_ALLOWED_HOSTNAMES": "real.example.test,localhost",
    }
    env = [{"name": name, "value": value} for name, value in given.items()]
    pod = new_pod(image="paperclip:1", env=env, ports=[{"containerPort": 3100}])
    local = [pod.container("app").env[name] for name in given]
    assert local == ["127.0.0.1", f"http://127.0.0.1:{pod.port(3100)}", "localhost"]


def test_bitnamis_postgresql_fails_outside_group_0(new_pod):
    pod = new_pod(image="bitnami/postgresql", command=[], securityContext={"runAsGroup": 1001})
    done = pod.container("app").run()
    assert (done.returncode, "postgresql.conf: Permission denied" in done.stderr) == (1, True)


# 127.0.0.2 is this machine too, so nothing leaves it even without the guard.
LISTEN_AND_CONNECT = """
const net = require("node:net");
const server = net.createServer().listen(0, "127.0.0.2", () => {
  const report = (error) => {
    console.log(JSON.stringify([server.address().address, error?.message]));
    process.exit();
  };
  net.connect(server.address().port, "127.0.0.2", report).on("error", report);
});
"""


@pytest.mark.slow
def test_a_node_program_neither_listens_on_nor_connects_to_another_address(node, new_pod):
    node.search_path += f":{ensure(tools.PAPERCLIP)}"
    done = new_pod(command=["node", "-e", LISTEN_AND_CONNECT]).container("app").run()
    assert json.loads(done.stdout) == ["127.0.0.1", "the sandbox connects to loopback only"]
