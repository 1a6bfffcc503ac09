"""Backups, network policies and alerts follow the pod as patched, or the patch is refused."""

import re
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_stack.components import Pod, SettingsError
from agent_stack.components.backup.folders import LEFT_OUT, SavedFolders
from agent_stack.policies import check
from tests.support.stacks import by_name, pod_template, render_minimal

PAPERCLIP, DATABASE = "Deployment/paperclip", "StatefulSet/paperclip-db-postgresql"
SAVE, RESTORE = "CronJob/paperclip-backup", "PodTemplate/paperclip-backup-restore"
KEYS = {key: {"existing": "backup"} for key in ("password", "accessKeyId", "secretAccessKey")}
BACKUP = {"bucket": "backups", **KEYS}


def render(patches, **sections):
    sections = {
        "paperclip": {},
        "backup": BACKUP,
        "networkPolicies": {},
        "monitoring": {"runbookUrl": "https://example.com/monitoring"},
        **sections,
    }
    return render_minimal(patches=patches, **sections)


def pod(target=PAPERCLIP, metadata=None, **spec):
    return {target: {"spec": {"template": {"metadata": metadata or {}, "spec": spec}}}}


def server(volumes=None, metadata=None, **fields):
    more = {"volumes": volumes} if volumes else {}
    return pod(metadata=metadata, containers=[{"name": "paperclip", **fields}], **more)


def claim(name, claim_name):
    return {"name": name, "persistentVolumeClaim": {"claimName": claim_name}}


def mount(name, path, **options):
    return {"name": name, "mountPath": path, **options}


def secret(variable, name):
    source = {"secretKeyRef": {"name": name, "key": "key"}}
    return {"name": variable, "value": None, "valueFrom": source}


def steps(rendered, target=SAVE):
    spec = pod_template(rendered[target])["spec"]
    return by_name(spec["containers"] + spec.get("initContainers", []))


def env(container):
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}


def folders(rendered, target):
    """By name in the restore point, the claim and the folder in it."""
    spec = pod_template(rendered[target])["spec"]
    volumes, (last,) = by_name(spec["volumes"]), spec["containers"]
    found = {
        each["mountPath"].removeprefix("/backup/volumes/"): "/".join(
            [source["claimName"], *filter(None, [each.get("subPath")])]
        )
        for each in last["volumeMounts"]
        if (source := volumes[each["name"]].get("persistentVolumeClaim"))
    }
    assert env(last)["VOLUMES"].split() == list(found)
    return found


def rules(rendered, name, direction):
    return rendered[f"NetworkPolicy/{name}"]["spec"].get(direction, [])


def ports(rendered, name, direction):
    listed = rules(rendered, name, direction)
    return {port.get("port") for rule in listed for port in rule.get("ports", [])}


def namespaces_called(rendered, name):
    return {
        peer["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"]
        for rule in rules(rendered, name, "egress")
        for peer in rule["to"]
        if "namespaceSelector" in peer
    } - {"kube-system"}


def query(rendered, alert):
    (group,) = rendered["PrometheusRule/paperclip"]["spec"]["groups"]
    return next(rule["expr"] for rule in group["rules"] if rule["alert"] == f"AgentStack{alert}")


SWAPPED = pod(volumes=[claim("data", "mine")])
EXTRA = [claim("extra", "mine")]
FOLDERS = {
    "a swapped claim": (SWAPPED, {"data": "mine"}),
    "another volume at the same path": (
        server(EXTRA, volumeMounts=[mount("extra", "/paperclip")]),
        {"data": "mine"},
    ),
    "a folder of a claim": (
        server(volumeMounts=[mount("data", "/paperclip", subPath="home")]),
        {"data": "paperclip-data/home"},
    ),
    "a moved mount": (
        server(
            volumeMounts=[mount("data", "/paperclip", **{"$patch": "delete"}), mount("data", "/d")]
        ),
        {"data": "paperclip-data"},
    ),
    "an added claim": (
        server(EXTRA, volumeMounts=[mount("extra", "/srv")]),
        {"data": "paperclip-data", "extra": "mine"},
    ),
    "a claim of an added sidecar": (
        pod(
            volumes=EXTRA,
            containers=[{"name": "b", "image": "b:1", "volumeMounts": [mount("extra", "/b")]}],
        ),
        {"data": "paperclip-data", "extra": "mine"},
    ),
    "a claim with the name of one of the backup's own volumes": (
        server([claim("tmp", "mine")], volumeMounts=[mount("tmp", "/tmp")]),
        {"data": "paperclip-data", "tmp": "mine"},
    ),
    "two folders of one claim": (
        server(EXTRA, volumeMounts=[mount("extra", f"/{it}", subPath=it) for it in "ab"]),
        {"data": "paperclip-data", "extra": "mine/a", "extra-2": "mine/b"},
    ),
    "a folder that is saved already": (
        server(volumeMounts=[mount("data", "/cache", subPath="cache")]),
        {"data": "paperclip-data"},
    ),
    "a claim that it only reads": (
        server(EXTRA, volumeMounts=[mount("extra", "/srv", readOnly=True)]),
        {"data": "paperclip-data"},
    ),
    "a claim that is left out": (
        server(EXTRA, {"annotations": {LEFT_OUT: "extra"}}, volumeMounts=[mount("extra", "/srv")]),
        {"data": "paperclip-data"},
    ),
}


@pytest.mark.parametrize("case", FOLDERS)
def test_backups_save_and_restore_what_the_pod_writes(case):
    patches, expected = FOLDERS[case]
    rendered = render(patches)
    assert folders(rendered, SAVE) == folders(rendered, RESTORE) == expected
    assert "shared-exclusive-claim" not in {it.rule for it in check(rendered.objects).findings}


_paths = st.lists(st.sampled_from("ab"), max_size=2).map("/".join)


@given(st.lists(st.tuples(st.sampled_from("xyz"), _paths), min_size=1, max_size=5))
def test_each_mounted_folder_is_saved_exactly_once(mounted):
    claims = {"x": "one", "y": "one", "z": "two"}
    own = Pod({"app": "a"}, fs_group=1000)
    mounts = [
        own.mount(name, claim(name, claims[name]), f"/{index}", subPath=path)
        for index, (name, path) in enumerate(mounted)
    ]
    own.containers.append({"name": "a", "volumeMounts": mounts})
    saved = [PurePosixPath(*folder) for folder in SavedFolders(own).by_name.values()]
    written = [PurePosixPath(claims[name], path) for name, path in mounted]
    assert set(saved) <= set(written)
    for folder in written:
        assert sum(map(folder.is_relative_to, saved)) == 1


def test_a_removed_shell_takes_its_home_out_of_the_backup():
    without = pod(containers=[{"name": "paperclip-shell", "$patch": "delete"}])
    assert folders(render(without, paperclip={"shell": {}}), SAVE) == {"data": "paperclip-data"}


def test_the_master_keys_file_is_found_on_a_claim_inside_the_volume():
    rendered = render(server(EXTRA, volumeMounts=[mount("extra", "/paperclip/instances")]))
    file = env(steps(rendered, RESTORE)["put-back"])["MASTER_KEY_FILE"]
    assert file == "extra/default/secrets/master.key"


@pytest.mark.parametrize(("patches", "one_node"), [({}, False), (SWAPPED, True)])
def test_a_claim_of_unknown_access_mode_keeps_both_pods_on_one_node(patches, one_node):
    rendered = render(patches, paperclip={"volume": {"accessMode": "ReadWriteMany"}})
    for target in (PAPERCLIP, SAVE):
        affinity = pod_template(rendered[target])["spec"].get("affinity", {})
        assert ("podAffinity" in affinity) == one_node


def test_a_patched_pod_affinity_adds_to_the_backups():
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    own = {"labelSelector": {"matchLabels": {"a": "b"}}, "topologyKey": "zone"}
    rendered = render(pod(affinity={"podAffinity": {required: [own]}}))
    backups = pod_template(rendered[SAVE])["spec"]["affinity"]["podAffinity"][required]
    assert rendered.pod(PAPERCLIP)["affinity"]["podAffinity"][required] == [own, *backups]


def test_backups_run_where_and_as_whom_the_server_does():
    placed = {
        "nodeSelector": {"disk": "fast"},
        "tolerations": [{"key": "agents", "operator": "Exists"}],
        "imagePullSecrets": [{"name": "registry"}],
    }
    user = {"runAsUser": 2000, "runAsGroup": 3000}
    changed = {"name": "paperclip", "image": "example.com/paperclip:2", "securityContext": user}
    rendered = render(pod(**placed, securityContext={"fsGroup": 4000}, containers=[changed]))
    for target in (SAVE, RESTORE):
        spec = pod_template(rendered[target])["spec"]
        assert spec.items() >= placed.items()
        assert spec["securityContext"]["fsGroup"] == 4000
        for step in steps(rendered, target).values():
            assert step["securityContext"].items() >= user.items()
    assert env(steps(rendered)["save"])["IMAGE"] == changed["image"]


def test_backups_of_a_pod_on_a_named_node_go_through_the_scheduler():
    spec = pod_template(render(pod(nodeName="mini-1"))[SAVE])["spec"]
    assert "nodeName" not in spec
    assert "['mini-1']" in str(spec["affinity"]["nodeAffinity"])


def test_backups_hold_the_keys_that_the_server_reads():
    variables = ("PAPERCLIP_AGENT_JWT_SECRET", "PAPERCLIP_SECRETS_MASTER_KEY")
    saved = env(steps(render(server(env=[secret(it, "mine") for it in variables])))["save"])
    assert saved["KEYS"] == "AUTH_SECRET MASTER_KEY"
    assert saved["AUTH_SECRET"] == saved["MASTER_KEY"] == secret("", "mine")["valueFrom"]


def test_the_dump_follows_the_databases_image_and_the_servers_url():
    url = "postgres://paperclip:$(PG_PASSWORD)@paperclip-db-postgresql/other?sslmode=disable"
    patches = server(env=[secret("PG_PASSWORD", "mine"), {"name": "DATABASE_URL", "value": url}])
    patches |= pod(DATABASE, containers=[{"name": "postgresql", "image": "postgres:18.1"}])
    dump = steps(render(patches))["dump-database"]
    assert dump["image"] == "postgres:18.1"
    assert list(env(dump).items())[-2:] == [
        ("PG_PASSWORD", secret("", "mine")["valueFrom"]),
        ("DATABASE_URL", url),
    ]


def test_policies_select_the_pods_by_their_patched_labels():
    def relabelled(target, name):
        labels = {"app.kubernetes.io/name": name}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}
        return {target: {"spec": spec}}

    rendered = render(relabelled(PAPERCLIP, "mine") | relabelled(DATABASE, "my-db"))
    application, database = (
        pod_template(rendered[target])["metadata"]["labels"].items()
        for target in (PAPERCLIP, DATABASE)
    )
    own = rendered["NetworkPolicy/paperclip"]["spec"]
    databases = rendered["NetworkPolicy/paperclip-db-postgresql"]["spec"]

    def selects(selector, labels):
        return (
            "podSelector" in selector and selector["podSelector"]["matchLabels"].items() <= labels
        )

    assert selects(own, application) and selects(databases, database)
    assert any(selects(rule["to"][0], database) for rule in own["egress"])
    assert any(selects(rule["from"][0], application) for rule in databases["ingress"])


def test_policies_open_the_patched_ports():
    patches = server(ports=[{"name": "http", "containerPort": 8080, "hostPort": 80}])
    patches |= pod(
        DATABASE,
        containers=[
            {"name": "postgresql", "ports": [{"name": "tcp-postgresql", "containerPort": 6432}]},
            {"name": "metrics", "ports": [{"name": "http-metrics", "containerPort": 9999}]},
        ],
    )
    rendered = render(patches, paperclip={"network": {"clients": [{"namespace": "home"}]}})
    assert ports(rendered, "paperclip", "ingress") == {8080}
    assert ["from" in rule for rule in rules(rendered, "paperclip", "ingress")] == [True, False]
    assert ports(rendered, "paperclip-db-postgresql", "ingress") == {6432, 9999}
    for name in ("paperclip", "paperclip-backup"):
        assert ports(rendered, name, "egress") & {5432, 6432} == {6432}


def test_the_url_has_the_port_of_the_databases_patched_service():
    port = {"name": "tcp-postgresql", "port": 5433}
    rendered = render({"Service/paperclip-db-postgresql": {"spec": {"ports": [port]}}})
    assert ".svc:5433/" in env(rendered.container(PAPERCLIP, "paperclip"))["DATABASE_URL"]
    assert 5432 in ports(rendered, "paperclip", "egress")


def test_policies_follow_patched_addresses():
    url = "postgres://paperclip:$(PG_PASSWORD)@pooler.databases.svc:6432/paperclip"
    store = {"name": "RESTIC_REPOSITORY", "value": "s3:http://s3.storage.svc/backups"}
    job = {"template": {"spec": {"containers": [{"name": "save", "env": [store]}]}}}
    gateway = {"name": "OPENAI_BASE_URL", "value": "http://gateway.models.svc"}
    patches = {
        **server(env=[{"name": "DATABASE_URL", "value": url}]),
        **pod("Deployment/ruflo", containers=[{"name": "ruflo", "env": [gateway]}]),
        "ConfigMap/paperclip-config": {"data": {"BASE_URL": "http://litellm.litellm.svc/v1"}},
        SAVE: {"spec": {"jobTemplate": {"spec": job}}},
    }
    ruflo = {"llm": {"key": {"existing": "llm"}}}
    rendered = render(patches, ruflo=ruflo, litellmUrl="http://litellm.litellm.svc")
    own = {"paperclip-system", "databases"}
    assert namespaces_called(rendered, "paperclip") == own | {"litellm"}
    assert namespaces_called(rendered, "paperclip-backup") == own | {"storage"}
    assert namespaces_called(rendered, "ruflo") == {"litellm", "models"}


@pytest.mark.parametrize(
    ("host", "namespaces"),
    [
        ("minio.storage:9000", {"storage"}),
        ("minio.storage.svc", {"storage"}),
        ("minio.storage.svc.cluster.local", {"storage"}),
        ("minio-0.minio-hl.storage:9000", {"storage"}),
        ("minio-0.minio-hl.storage.svc.cluster.local", {"storage"}),
        ("minio:9000", {"paperclip-system"}),
        ("nas.lan:9000", set()),
        ("s3.example.com", set()),
        ("storj.io", set()),
    ],
)
def test_backups_select_the_pods_of_a_store_in_the_cluster(host, namespaces):
    external = {"database": {"external": {"secret": "app"}}}
    rendered = render(
        {},
        paperclip=external,
        backup=BACKUP | {"endpoint": f"http://{host}", "postgresImage": "postgres:17.6"},
        networkPolicies={"database": {"network": "10.0.0.5"}},
    )
    assert namespaces_called(rendered, "paperclip-backup") == namespaces


def test_the_alert_watches_the_claims_that_are_mounted():
    extra = pod(DATABASE, volumes=[claim("wal", "my-wal")])
    claims = re.search(r'claim=~"(.+?)"', query(render(SWAPPED | extra), "VolumeFilling"))[1]
    assert set(claims.split("|")) == {"mine", "my-wal", "data-paperclip-db-postgresql-0"}


def test_without_its_exporter_the_database_is_watched_through_its_pod():
    rendered = render(pod(DATABASE, containers=[{"name": "metrics", "$patch": "delete"}]))
    assert rendered.names("ServiceMonitor") == []
    assert 'statefulset="paperclip-db-postgresql"' in query(rendered, "DatabaseDown")


def test_the_monitor_follows_the_patched_metrics_service():
    name = "paperclip-db-postgresql-metrics"
    renamed = [
        {"name": "http-metrics", "$patch": "delete"},
        {"name": "web", "port": 80, "targetPort": "http-metrics"},
    ]
    labels = {"app.kubernetes.io/component": "exporter"}
    patch = {"metadata": {"labels": labels}, "spec": {"ports": renamed}}
    monitor = render({f"Service/{name}": patch})[f"ServiceMonitor/{name}"]["spec"]
    assert monitor["endpoints"] == [{"port": "web"}]
    assert monitor["selector"]["matchLabels"].items() >= labels.items()


def ruflo(volumes=None, **fields):
    more = {"volumes": volumes} if volumes else {}
    return pod("Deployment/ruflo", containers=[{"name": "ruflo", **fields}], **more)


def render_ruflo(patches, settings=None, **sections):
    own = {"llm": {"key": {"existing": "llm"}}, **(settings or {})}
    return render(patches, ruflo=own, litellmUrl="http://litellm.litellm.svc", **sections)


def over(path, metadata=None, **source):
    volume = {"name": "other", **(source or {"emptyDir": {}})}
    return server([volume], metadata, volumeMounts=[mount("other", f"/paperclip/{path}")])


@pytest.mark.parametrize(
    "patches",
    [
        over(".cache"),
        over("instances/default/logs"),
        over("instances/default/secrets", secret={"secretName": "mine"}),
        over("instances", {"annotations": {LEFT_OUT: "other,"}}),
    ],
)
def test_a_volume_that_is_not_a_claim_may_cover_what_no_backup_needs(patches):
    assert folders(render(patches), SAVE) == {"data": "paperclip-data"}


def state_in(folder):
    return [{"name": "RVF_DB_PATH", "value": folder}]


@pytest.mark.parametrize(
    ("patches", "variables", "expected"),
    [
        ({}, {}, "data/ruvocal.rvf.json"),
        ({}, {"RVF_DB_PATH": "/workspace/db"}, "workspace/db/ruvocal.rvf.json"),
        ({}, {"RVF_DB_PATH": "./db/v2/"}, "data/v2/ruvocal.rvf.json"),
        (
            ruflo(EXTRA, env=state_in("/s"), volumeMounts=[mount("extra", "/s")]),
            {},
            "extra/ruvocal.rvf.json",
        ),
        (ruflo(env=state_in("$(HOME)/db")), {}, None),
    ],
)
def test_backups_check_ruflos_state_file_where_it_is(patches, variables, expected, caplog):
    save = steps(render_ruflo(patches, {"env": variables}), "CronJob/ruflo-backup")["save"]
    assert env(save).get("JSON_FILE") == expected
    assert ("backups cannot check" in caplog.text) == (expected is None)


def test_ruflos_state_file_must_be_on_a_claim():
    volumes, mounts = [{"name": "fast", "emptyDir": {}}], [mount("fast", "/app/db/v2")]
    with pytest.raises(SettingsError, match="/app/db/v2 is now on the volume fast"):
        render_ruflo(ruflo(volumes, env=state_in("/app/db/v2"), volumeMounts=mounts))


def test_a_volume_of_the_users_leaves_ruflos_scripts_in_place():
    volume = {"name": "scripts", "configMap": {"name": "mine"}}
    rendered = render_ruflo(ruflo([volume], volumeMounts=[mount("scripts", "/etc/ruflo")]))
    container = rendered.container("Deployment/ruflo", "ruflo")
    folder = str(PurePosixPath(container["args"][1]).parent)
    (name,) = (it["name"] for it in container["volumeMounts"] if it["mountPath"] == folder)
    volumes = by_name(rendered.pod("Deployment/ruflo")["volumes"])
    assert volumes[name]["configMap"]["name"] == "ruflo-scripts"


WRAPPED = ["bash", "/etc/agent-stack-ruflo/start.sh", "/app/entrypoint.sh"]


@pytest.mark.parametrize(
    ("start", "warns"),
    [
        ({}, False),
        ({"args": ["/app/entrypoint.sh"]}, True),
        ({"command": ["/usr/bin/tini", "--", "node", "/app/build/index.js"]}, True),
        ({"command": ["/usr/bin/tini", "--"], "args": WRAPPED}, False),
    ],
)
def test_ruflo_starts_as_a_patch_says_with_a_warning_if_unguarded(start, warns, caplog):
    container = render_ruflo(ruflo(**start)).container("Deployment/ruflo", "ruflo")
    actual = {key: container[key] for key in ("command", "args") if key in container}
    assert actual == (start or {"args": WRAPPED})
    assert ("no longer starts through its wrapper" in caplog.text) == warns


LITELLM_PLACED = {"litellm": {"namespace": "gateways"}}


def gateway_is(url):
    return ruflo(env=[{"name": "OPENAI_BASE_URL", "value": url}])


def test_the_given_peer_places_only_the_original_host():
    rendered = render_ruflo(gateway_is("http://a.models.svc/v1"), networkPolicies=LITELLM_PLACED)
    assert namespaces_called(rendered, "ruflo") == {"gateways", "models"}

    store = {"name": "RESTIC_REPOSITORY", "value": "s3:http://s3.storage.svc/backups"}
    job = {"template": {"spec": {"containers": [{"name": "save", "env": [store]}]}}}
    patches = {SAVE: {"spec": {"jobTemplate": {"spec": job}}}}
    rendered = render(patches, networkPolicies={"backup": {"namespace": "proxy"}})
    assert namespaces_called(rendered, "paperclip-backup") >= {"proxy", "storage"}


def test_a_patched_host_that_cannot_be_placed_is_named_without_the_rest_of_its_url(caplog):
    patches = gateway_is("http://llm.internal/v1?key=hunter2")
    expected = "ruflo.network.destinations: a patch's address llm.internal:80 seems"
    with pytest.raises(SettingsError, match=expected) as error:
        render_ruflo(patches)
    render_ruflo(patches, {"network": {"destinations": [{"network": "10.0.0.5"}]}})
    assert expected not in caplog.text
    render_ruflo(patches, networkPolicies=LITELLM_PLACED)
    assert expected in caplog.text
    assert "hunter2" not in f"{error.value}{caplog.text}"


def test_a_name_that_may_be_public_or_a_service_is_a_warning(caplog):
    render({}, ruflo={"llm": {"key": {"existing": "llm"}}}, litellmUrl="https://litellm.ai:8443")
    assert "litellm.ai:8443 is taken to be on the internet" in caplog.text


def test_a_long_min_ready_time_moves_the_deadline():
    spec = render({PAPERCLIP: {"spec": {"minReadySeconds": 9000}}})[PAPERCLIP]["spec"]
    assert spec["progressDeadlineSeconds"] > 9000


def url_is(url):
    return server(env=[{"name": "DATABASE_URL", "value": url}])


@pytest.mark.parametrize(
    ("patches", "message"),
    [
        (
            pod(volumes=[{"name": "data", "persistentVolumeClaim": None, "emptyDir": {}}]),
            "patches.Deployment/paperclip: /paperclip is now on the volume data, which is not a",
        ),
        (
            server(volumeMounts=[mount("data", "/paperclip", subPathExpr="$(HOME)")]),
            "cannot tell which folder of the volume data",
        ),
        (
            server(EXTRA, volumeDevices=[{"name": "extra", "devicePath": "/dev/extra"}]),
            "cannot save the block device extra",
        ),
        (pod(metadata={"annotations": {LEFT_OUT: "data"}}), "mounts no Volume to back up"),
        (url_is("postgres://paperclip@localhost:6432/paperclip"), "leads into the pod itself"),
        (url_is("postgres://$(ELSEWHERE)/paperclip"), "no longer in the server's env"),
        (url_is("postgres://a@db.example.com/a"), "networkPolicies.database: a patch changes"),
        (server(env=[secret("DATABASE_URL", "mine")]), "networkPolicies.database: a patch changes"),
        (
            server(env=[{"name": "PAPERCLIP_SECRETS_MASTER_KEY", "value": "$(PG_PASSWORD)"}]),
            "only if it comes from a secretKeyRef",
        ),
        (over("instances", nfs={"server": "a", "path": "/a"}), "/paperclip/instances is now on"),
        (over("instances/default/secrets"), "default/secrets is now on the volume other"),
        (over("instances/default/data"), "default/data is now on the volume other"),
        (pod(metadata={"annotations": {LEFT_OUT: "dat"}}), "not a volume; did you mean data"),
        (
            pod(DATABASE, containers=[{"name": "postgresql", "image": "postgres:14"}]),
            "paperclip-db-postgresql: Paperclip's migrations need PostgreSQL 15",
        ),
        ({DATABASE: {"spec": {"replicas": 2}}}, "replicas: each replica would be a separate"),
        (server(volumeMounts=[mount("data", "/a", subPath="/abs")]), "a path inside the volume"),
        (server(volumeMounts=[mount("data", "/a", subPath="a/../b")]), "a path inside the volume"),
        (
            {PAPERCLIP: {"spec": {"minReadySeconds": 60, "progressDeadlineSeconds": 60}}},
            "must be more than minReadySeconds",
        ),
        (pod(hostNetwork=True), "do not apply to a pod with hostNetwork"),
        (
            {RESTORE: {"template": {"metadata": {"labels": {"app.kubernetes.io/name": "a"}}}}},
            "cannot change the label app.kubernetes.io/name",
        ),
        (
            {"Service/paperclip-db-postgresql-metrics": {"metadata": {"labels": None}}},
            "a ServiceMonitor needs this Service to keep a label",
        ),
        (
            {
                "ConfigMap/paperclip-config": {
                    "data": {
                        "PAPERCLIP_STORAGE_PROVIDER": "s3",
                        "PAPERCLIP_STORAGE_S3_ENDPOINT": "http://store:port",
                    }
                }
            },
            "networkPolicies.uploads: a patch gives it a URL that shows no address",
        ),
    ],
)
def test_what_cannot_be_followed_is_refused(patches, message):
    with pytest.raises(SettingsError, match=message):
        render(patches)
