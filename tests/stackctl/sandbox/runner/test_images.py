import pytest

from stackctl.sandbox.runner.containers import LOOPBACK_ONLY, image_name
from stackctl.sandbox.runner.images import IMAGES
from stackctl.toolchain import tools
from stackctl.toolchain.cache import ensure
from tests.support.sandbox import run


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


# 127.0.0.2 is this machine too, so nothing leaves it even without the guard. A stub takes the
# place of `listen`, so that nothing listens either.
LISTEN_AND_CONNECT = """
const net = require("node:net");
net.Server.prototype.listen = (first, second) => console.log(first.host ?? second ?? first);
require(process.argv[1]);
const forms = [[], [() => {}], [80], ["80", "::"], [undefined, "0.0.0.0"], [{ port: 80 }]];
for (const form of [...forms, [80, "localhost"], ["/a/socket"]]) new net.Server().listen(...form);
net.connect(9, "127.0.0.2").on("error", (error) => console.log(error.message));
"""


@pytest.mark.slow
def test_the_guard_keeps_a_node_program_on_loopback():
    command = [ensure(tools.PAPERCLIP) / "node", "-e", LISTEN_AND_CONNECT, LOOPBACK_ONLY]
    *hosts, refusal = run(command, {}).stdout.splitlines()
    assert hosts == ["127.0.0.1"] * 6 + ["localhost", "/a/socket"]
    assert refusal == "the sandbox connects to loopback only"


def test_a_node_program_gets_the_guard(new_pod):
    arguments = new_pod(command=["node", "server.js"]).container("app").arguments()
    assert arguments[-4:] == ["node", "--require", str(LOOPBACK_ONLY), "server.js"]
