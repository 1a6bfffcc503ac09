"""Stacks that share a cluster."""

import shutil

import pytest

from agent_stack.components import parse_settings
from agent_stack.components.core.patches import merge
from agent_stack.components.stack.neighbours import clashes
from stackctl.cli import main
from tests.support.sandbox import POLICY_PACK, condition
from tests.support.stacks import ROOT, render_settings, render_stack, settings_of, write_stack

FRANK = settings_of("frank")
FRANKS_HOST = {"route": {"host": "ruflo.cluster.derio.net"}}
OWN_POOL = {"manage": True, "name": "staging"}


def found(ours, theirs=FRANK):
    return [str(each) for each in clashes(parse_settings(ours), parse_settings(theirs))]


def test_stacks_with_backups_on_volumes_need_not_share_a_password():
    first, second = (
        settings_of(stack, backup={"volume": {}, "password": {"store": stack}})
        for stack in ("staging", "frank")
    )
    assert found(first, second) == []


def identities(rendered):
    return {
        (obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"])
        for obj in rendered.objects
    }


def test_staging_shares_no_object_with_frank_and_manages_nothing_cluster_wide():
    staging = identities(render_stack("staging"))
    assert not staging & identities(render_stack("frank"))
    assert {kind for kind, namespace, _ in staging if not namespace} == {"Namespace"}
    assert found(settings_of("staging")) == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {"paperclip": {"namespace": None}},
            "paperclip.namespace: both run paperclip in the namespace paperclip-system;",
        ),
        (
            {"ruflo": {"namespace": "ruflo-system", "createNamespace": False}},
            "ruflo.namespace: both run ruflo in the namespace ruflo-system;",
        ),
        (
            {"ruflo": {"namespace": "paperclip-system"}},
            "ruflo.namespace: both create the namespace paperclip-system (at paperclip.namespace);",
        ),
        (
            {"paperclip": {"route": {"name": None}}},
            "paperclip.route.name: both create the IngressRoute traefik-system/paperclip;",
        ),
        (
            {"paperclip": FRANKS_HOST},
            "paperclip.route.host: both route the host ruflo.cluster.derio.net (at ruflo.route",
        ),
        (
            {"ipPool": None, "paperclip": {"service": {"address": "192.168.55.222"}}},
            "paperclip.service.address: both request the address 192.168.55.222 (at ruflo.shell",
        ),
        ({"ipPool": {"manage": None}}, "ipPool.manage: both manage the pool default-pool;"),
        ({"ipPool": OWN_POOL}, "ipPool.blocks: manage pools that overlap"),
        (
            {"ipPool": OWN_POOL | {"blocks": [{"cidr": "192.168.0.0/16"}]}},
            "ipPool.blocks: manage pools that overlap",
        ),
        (
            {
                "paperclip": None,
                "ruflo": None,
                "ipPool": OWN_POOL | {"blocks": [{"cidr": "2001:db8::/64"}], "l2Policy": {}},
            },
            "ipPool.l2Policy: both manage the L2 policy default-l2-policy;",
        ),
        (
            {"secretStore": FRANK["secretStore"] | {"manage": True}},
            "secretStore.manage: both manage the store infisical;",
        ),
        (
            {"cluster": {"context": "frank-admin", "id": "frank"}, "paperclip": FRANKS_HOST},
            "paperclip.route.host: both route",
        ),
    ],
)
def test_a_clash_is_found_from_both_sides(changes, expected):
    staging = settings_of("staging", **changes)
    (problem,) = found(staging)
    assert problem.startswith(expected)
    assert len(found(FRANK, staging)) == 1


def test_stacks_on_different_clusters_may_be_the_same():
    assert found(settings_of("frank", cluster={"context": "other"})) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"ruflo": {"namespace": "paperclip-system", "createNamespace": False}},
        {"paperclip": {"namespace": "ruflo-system", "createNamespace": False}},
        {"paperclip": {"route": {"name": None, "via": {"ingress": {}}}}},
        {"paperclip": {"route": {"name": None, "via": {"traefik": {"entryPoints": ["web"]}}}}},
        {"paperclip": {"route": {"name": "ruflo"}}},
        {
            "paperclip": None,
            "ruflo": {"namespace": "ruflo-system", "createNamespace": False},
        },
    ],
)
def test_a_clash_is_reported_exactly_when_the_renders_share_an_object(changes):
    staging = settings_of("staging", **changes)
    shared = identities(render_settings(staging)) & identities(render_stack("frank"))
    assert bool(found(staging)) == bool(shared)


def test_two_copies_of_frank_share_no_object_once_every_reported_clash_is_fixed():
    """A component that starts to create something outside its namespace needs a claim."""

    def moved(name):
        route = {"name": f"{name}-2", "host": f"{name}.example.test"}
        return {"namespace": f"{name}-2", "route": route}

    twin = settings_of(
        "frank",
        paperclip=moved("paperclip") | {"service": {"address": "192.168.55.253"}},
        ruflo=moved("ruflo") | {"shell": {"service": {"address": "192.168.55.254"}}},
        ipPool={"manage": False},
        secretStore={"manage": False},
    )
    assert found(twin) == []
    assert not identities(render_settings(twin)) & identities(render_stack("frank"))


def test_a_route_that_something_else_owns_takes_no_name():
    assert found(settings_of("staging", paperclip={"route": {"name": None, "manage": False}})) == []


PRODUCTION = settings_of("production")
OTHER_PASSWORD = {"password": {"store": "OTHER"}}
IN_A_SECRET = {"password": {"store": None, "existing": "mine"}}
AT_AWS = {"endpoint": None}
IN_CLUSTER = {"endpoint": "http://minio.minio.svc:9000"}


@pytest.mark.parametrize(
    ("common", "changes", "clash"),
    [
        ({}, {}, False),
        ({}, {"backup": OTHER_PASSWORD}, True),
        ({}, {"backup": IN_A_SECRET}, False),
        ({"backup": IN_A_SECRET}, {}, False),
        ({"backup": IN_A_SECRET}, {"backup": {"password": {"existing": "other"}}}, True),
        ({}, {"backup": OTHER_PASSWORD | {"endpoint": "https://S3.example.test:443/"}}, True),
        ({}, {"backup": OTHER_PASSWORD | {"prefix": "second"}}, False),
        ({}, {"backup": OTHER_PASSWORD | {"bucket": "second"}}, False),
        ({}, {"backup": OTHER_PASSWORD | {"endpoint": "https://s3.example.test:9000"}}, False),
        ({}, {"secretStore": {"infisical": {"environment": "staging"}}}, False),
        ({}, {"secretStore": {"name": "b", "infisical": {"credentials": {"secret": "b"}}}}, False),
        ({}, {"secretStore": {"name": "b", "infisical": None}}, False),
        ({}, {"secretStore": {"infisical": None}}, False),
        ({"backup": AT_AWS}, {"backup": OTHER_PASSWORD | {"region": "eu-west-1"}}, True),
        ({"backup": IN_CLUSTER}, {"backup": OTHER_PASSWORD}, False),
    ],
)
def test_stacks_on_any_clusters_share_a_repository_only_under_one_password(common, changes, clash):
    first = merge(PRODUCTION, common)
    second = merge(first, {"cluster": {"context": "second"}} | changes)
    for problems in (found(first, second), found(second, first)):
        assert [each.partition(" s3:")[0] for each in problems] == [
            "backup.password: both back up to"
        ] * clash


def test_on_one_cluster_a_secret_and_a_key_of_the_store_are_two_passwords():
    second = settings_of("production", backup=IN_A_SECRET)
    assert found(PRODUCTION, second)[0].startswith("backup.password: both back up to")


def test_each_application_has_a_repository_of_its_own():
    paperclip = settings_of("production", ruflo=None, cluster={"context": "second"})
    ruflo = settings_of("production", paperclip=None, backup=OTHER_PASSWORD)
    assert found(paperclip, ruflo) == []


def test_a_store_inside_the_cluster_is_shared_under_each_of_its_names():
    first = settings_of("production", backup=IN_CLUSTER)
    endpoint = {"endpoint": "http://minio.minio.svc.cluster.local:9000"}
    second = settings_of("production", backup=endpoint | OTHER_PASSWORD)
    assert found(first, second)[0].startswith("backup.password: both back up to")


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("__main__.py", "Pulumi.yaml", "Pulumi.frank.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("stack", ["frank", "staging"])
def test_check_stops_either_stack_and_names_both_files(project, capsys, stack):
    write_stack(project / "Pulumi.staging.yaml", settings_of("staging", paperclip=FRANKS_HOST))
    assert main(["check", "--stack", stack]) == 2
    (line,) = capsys.readouterr().err.splitlines()[1:]
    assert line.startswith(f"  Pulumi.{stack}.yaml:")
    for part in ("Pulumi.frank.yaml", "Pulumi.staging.yaml", "paperclip.route", "ruflo.route"):
        assert part in line


@pytest.mark.parametrize(
    ("changes", "warns"),
    [
        ({}, False),
        ({"secretStore": {"infisical": {"environment": "rebuilt"}}}, True),
        ({"backup": IN_A_SECRET}, True),
    ],
)
def test_a_stack_can_be_rebuilt_on_a_new_cluster(project, caplog, changes, warns):
    suspended = {name: {"suspend": True} for name in ("paperclip", "ruflo")}
    rebuilt = settings_of("production", cluster={"context": "new"}, **suspended, **changes)
    write_stack(project / "Pulumi.production.yaml", PRODUCTION)
    write_stack(project / "Pulumi.rebuilt.yaml", rebuilt)
    assert main(["check", "--stack", "rebuilt"]) == 0
    assert ("passwords that cannot be compared" in caplog.text) == warns


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('nodeSelector["kubernetes.io/os"]: linux', "Pulumi.qa.yaml both run paperclip"),
        ("trustProxy[0]: loopback", "Pulumi.qa.yaml both run paperclip"),
        ('env["UMASK"]: 0022', "paperclip.env.UMASK: YAML reads a leading 0"),
    ],
)
def test_a_path_in_the_projects_config_hides_nothing(project, capsys, line, expected):
    with (project / "Pulumi.yaml").open("a") as file:
        file.write(f"  agent-stack:paperclip.{line}\n")
    write_stack(project / "Pulumi.qa.yaml", {"cluster": {"context": "frank"}, "paperclip": {}})
    assert main(["check", "--stack", "frank"]) == 2
    assert expected in capsys.readouterr().err


def test_a_neighbour_is_read_as_pulumi_reads_it(project, capsys):
    with (project / "Pulumi.yaml").open("a") as file:
        file.write("  agent-stack:cluster:\n    value: {context: frank}\n")
    (project / "Pulumi.qa.yaml").write_bytes(
        b"\xef\xbb\xbfconfig:\r\n  aws:region: x\r\n  paperclip:\r\n"
        b"    database: {user: no}\r\n    env: {SINCE: 2026-01-01}\r\n"
    )
    assert main(["check", "--stack", "frank"]) == 2
    assert "Pulumi.qa.yaml both run paperclip" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [b"config: [", b"- a list", b"\xff\x00", b"[" * 600, b"config: {cluster: {contxt: hunter2}}"],
    ids=["syntax", "shape", "binary", "nesting", "settings"],
)
def test_a_broken_neighbour_is_a_warning(project, caplog, content):
    (project / "Pulumi.broken.yaml").write_bytes(content)
    assert main(["render", "--stack", "frank"]) == 0
    assert "Pulumi.broken.yaml is not valid" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_draft_from_elsewhere_does_not_clash_with_its_original(project):
    (project / "drafts").mkdir()
    draft = write_stack(project / "drafts/Pulumi.draft.yaml", FRANK)
    assert main(["render", "--config", str(draft)]) == 0


def test_the_engine_stops_a_clash_before_any_resource(sandbox):
    program = sandbox.project("staging")
    write_stack(program.stack_file, settings_of("staging", paperclip=FRANKS_HOST))
    result = program.up(check=False)
    assert result.returncode != 0
    assert "paperclip.route.host: Pulumi.staging.yaml and Pulumi.frank.yaml both" in result.output
    assert "Traceback" not in result.output
    assert "kubernetes:" not in result.output


def test_staging_comes_up_beside_frank_and_leaves_it_alone(frank, sandbox):
    def franks():
        kinds = "ciliumloadbalancerippools,clustersecretstores,ingressroutes,services"
        return {item["metadata"]["uid"]: item["spec"] for item in sandbox.list(kinds)}

    before, namespaces = franks(), ("paperclip-staging", "ruflo-staging")
    staging = sandbox.project("staging")
    staging.up(*POLICY_PACK)
    pods = [pod for namespace in namespaces for pod in sandbox.list("pods", namespace)]
    assert [condition(pod)["status"] for pod in pods] == ["True"] * 3
    assert before.items() <= franks().items()
