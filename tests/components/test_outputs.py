"""Settings that are given a `pulumi.Output`."""

import asyncio
import functools
from collections.abc import Mapping
from typing import get_args, get_origin

import pulumi
import pulumi_kubernetes as k8s
import pydantic
import pytest
from pulumi import Output
from pulumi.runtime import rpc
from pydantic.alias_generators import to_snake

from agent_stack import components as c
from agent_stack import policies
from agent_stack.components.core.outputs import MUST_BE_PLAIN, leaves_of, replaced
from agent_stack.components.core.patches import merge
from agent_stack.components.core.problems import nested_model
from agent_stack.components.core.secret_value import SecretValue
from tests.support.stacks import LITELLM_AGENTS, Rendered, render_settings, settings_of

# Assembled here, so that no scanner takes this file for a leak.
PASTED = "sk-" + "or-v1-0123456789abcdef0123"
BUCKET = {
    "bucket": "bucket-a",
    "accessKeyId": {"existing": "keys"},
    "secretAccessKey": {"existing": "keys"},
}
BACKUP = {**BUCKET, "password": {"existing": "restic"}}
SHELL = {"image": "example.test/shell:1", "claudeLocal": {"model": "qwen"}}
EVERYTHING = settings_of(
    "production",
    secretStore={"infisical": {"hostApi": "https://infisical.example.test/api"}},
    routing={"traefik": {"tlsSecret": "wildcard", "certDomains": ["*.example.test"]}},
    networkPolicies={"litellm": None},
    paperclip={
        "image": "example.test/paperclip:1",
        "publicUrl": "https://www.example.test/",
        "allowedHosts": ["www.example.test"],
        "env": {"PRICE": "$(5)"},
        "secrets": {"mail": {"existing": "mail"}, "json": {"store": {"A": {"key": "JSON"}}}},
        "database": {"image": "postgres:17.5", "exporterImage": "example.test/exporter:1"},
        "litellmAgents": {**LITELLM_AGENTS, "installImage": "example.test/uv:1"},
        "shell": {**SHELL, "sshKeys": {"existing": "ssh"}},
        "uploads": {"prefix": "files", "region": "auto"},
    },
    ruflo={
        "image": "example.test/ruflo:1",
        "env": {"PRICE": "$(5)", "RVF_DB_PATH": "/app/db/$a"},
        "llm": {"extraKeys": {"OTHER_KEY": "OTHER"}},
        "shell": {"claudeLocal": {"model": "qwen"}},
    },
    backup={"image": "example.test/restic:1", "postgresImage": "postgres:17.4", "prefix": "p"},
    # The brackets need quotes in a shell.
    litellmUrl="http://[2001:db8::1]:4000/",
)
# What cannot be combined with the above, and patches that the backups and the policies follow.
ALTERNATIVES = {
    "cluster": {"context": "sandbox"},
    "litellmUrl": "http://litellm.litellm.svc:4000",
    "routing": {"ingress": {"tlsSecret": "wildcard"}, "https": False},
    "networkPolicies": {"router": {"namespace": "nginx"}, "database": {"namespace": "pg"}},
    "monitoring": EVERYTHING["monitoring"],
    "backup": {**BACKUP, "region": "eu-west-1", "postgresImage": "postgres:17"},
    "paperclip": {
        "route": {"host": "paperclip.example.test"},
        "authSecret": {"existing": "auth"},
        "database": {"external": {"secret": "pg-app"}},
        "env": {"GATEWAY": "http://litellm.litellm.svc:4000/v1"},
    },
    "ruflo": {"route": {"host": "ruflo.example.test"}, "llm": {"key": {"existing": "llm"}}},
    "patches": {
        "Deployment/ruflo": {
            "spec": {
                "template": {
                    "spec": {
                        "containers": [
                            {
                                "name": "ruflo",
                                "env": [{"name": "OPENAI_BASE_URL", "value": "http://b.other.svc"}],
                            }
                        ]
                    }
                }
            }
        },
        "NetworkPolicy/paperclip-backup": {"spec": {"egress": [{"ports": [{"port": 443}]}]}},
        "Ingress/paperclip": {"metadata": {"labels": {"team": "a"}}},
    },
}
STACKS = {"everything": EVERYTHING, "alternatives": ALTERNATIVES} | {
    f"database-{source}": {
        "cluster": {"context": "sandbox"},
        "secretStore": {"name": "vault"},
        "paperclip": {"database": {"external": {source: "pg"}}},
    }
    for source in ("store", "existing")
}


@pytest.fixture(autouse=True)
def no_output_becomes_text(monkeypatch):
    monkeypatch.setenv("PULUMI_ERROR_OUTPUT_STRING", "1")


def takes_output(annotation):
    """Secret values take Outputs only, and test_secret_values.py covers them."""
    arguments = get_args(annotation)
    if SecretValue in arguments:
        return False
    return get_origin(annotation) is Output or any(map(takes_output, arguments))


def fields_below(model):
    for name, field in model.model_fields.items():
        yield model, name, field
        if inner := nested_model(field.annotation):
            yield from fields_below(inner)


def definition(model, name):
    """The class that defines the field, so that an inherited field counts once."""
    owner = next(it for it in model.__mro__ if name in vars(it).get("__annotations__", ()))
    return f"{owner.__name__}.{name}"


def paths_that_take_outputs(stack):
    """Maps each such place in the stack's settings to the definition of its field."""
    found = {}
    settings = c.parse_settings(STACKS[stack])
    for path, _ in leaves_of(settings):
        value = settings
        for key in path:
            if isinstance(value, pydantic.BaseModel):
                model, name = type(value), to_snake(key)
                value = getattr(value, name)
            else:
                value = value[key]
        if takes_output(model.model_fields[name].annotation):
            found[path] = definition(model, name)
    return found


PATHS = {stack: paths_that_take_outputs(stack) for stack in STACKS}
# One place for each field. The tests that give all of them Outputs cover the other places.
ONE_BY_ONE = {
    field: pytest.param(stack, path, id=".".join(map(str, path)))
    for stack in reversed(STACKS)
    for path, field in PATHS[stack].items()
}


def unknown(_value=None):
    def ready(value):
        future = asyncio.Future()
        future.set_result(value)
        return future

    return Output(set(), ready(None), ready(False))


def render(stack, paths, wrap):
    values = dict(leaves_of(STACKS[stack]))

    def program():
        raw = replaced(STACKS[stack], {path: wrap(values[path]) for path in paths})
        for name, value in c.deploy(c.parse_settings(raw)).items():
            pulumi.export(name, value)

    return Rendered(program)


@functools.cache
def plain(stack):
    return render_settings(STACKS[stack])


def assert_same(rendered, expected):
    assert list(map(vars, rendered.resources)) == list(map(vars, expected.resources))
    assert rendered.outputs == expected.outputs


def unknown_places(rendered):
    return {
        (f"{obj['kind']}/{obj['metadata']['name']}", *path)
        for obj in rendered.objects
        for path, leaf in leaves_of(obj)
        if leaf == rpc.UNKNOWN
    }


def errors_of_the_policies(rendered):
    def as_the_pack_sees_it(obj):
        hidden = {path: policies.UNKNOWN for path, leaf in leaves_of(obj) if leaf == rpc.UNKNOWN}
        return replaced(obj, hidden)

    findings = policies.check(map(as_the_pack_sees_it, rendered.objects)).findings
    return [finding.message for finding in findings if finding.level == "error"]


def refusal(program):
    with pytest.raises(c.SettingsError) as error:
        Rendered(program)
    return [str(problem) for problem in error.value.problems]


def test_these_tests_reach_every_setting_that_takes_an_output():
    expected = {
        definition(model, name)
        for model, name, field in fields_below(c.StackSettings)
        if takes_output(field.annotation)
    }
    assert {field for paths in PATHS.values() for field in paths.values()} == expected


def test_every_host_image_bucket_and_secret_name_takes_an_output():
    words = ("image", "host", "hosts", "url", "bucket", "endpoint", "env", "existing", "secret")
    plain_ones = [
        definition(model, name)
        for model, name, field in fields_below(c.StackSettings)
        if name.endswith(words) and not nested_model(field.annotation)
        if not takes_output(field.annotation)
    ]
    assert plain_ones == []


@pytest.mark.parametrize("stack", STACKS)
def test_all_settings_as_outputs_give_what_plain_values_give(stack):
    assert_same(render(stack, PATHS[stack], Output.from_input), plain(stack))


@pytest.mark.parametrize("stack", STACKS)
def test_with_all_settings_unknown_the_policies_see_every_object_and_find_no_error(stack):
    rendered = render(stack, PATHS[stack], unknown)
    assert [it.urn for it in rendered.resources] == [it.urn for it in plain(stack).resources]
    assert errors_of_the_policies(rendered) == errors_of_the_policies(plain(stack)) == []


@pytest.mark.slow
@pytest.mark.parametrize(("stack", "path"), ONE_BY_ONE.values())
def test_one_setting_as_an_output_changes_nothing_but_what_it_leaves_unknown(stack, path):
    expected = plain(stack)
    assert_same(render(stack, [path], Output.from_input), expected)

    rendered = render(stack, [path], unknown)
    assert errors_of_the_policies(rendered) == []
    for obj, before in zip(rendered.objects, expected.objects, strict=True):
        for place, leaf in leaves_of(obj):
            known = functools.reduce(lambda inner, key: inner[key], place, before)
            if leaf != rpc.UNKNOWN:
                assert leaf == known
            else:  # Only the number of egress rules can depend on a value.
                assert isinstance(known, str) or place == ("spec", "egress")


@pytest.mark.parametrize(("stack", "path"), ONE_BY_ONE.values())
def test_a_pasted_secret_in_an_output_gets_the_plain_message(stack, path):
    def parse(value):
        return c.parse_settings(replaced(STACKS[stack], {path: value}))

    expected = refusal(lambda: parse(PASTED))
    assert refusal(lambda: parse(Output.secret(PASTED))) == expected
    assert PASTED not in "".join(expected)


@pytest.mark.parametrize(("stack", "path"), ONE_BY_ONE.values())
def test_a_malformed_output_gets_the_plain_message(stack, path):
    def deploy(value):
        raw = replaced(STACKS[stack], {path: value})
        return c.StackSettings.model_validate(raw).with_checked_outputs()

    expected = refusal(lambda: c.parse_settings(replaced(STACKS[stack], {path: 1.5})))
    assert refusal(lambda: deploy(Output.from_input(1.5))) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (("backup", "bucket"), {"CronJob", "PodTemplate"}),
        (("backup", "endpoint"), {"CronJob", "PodTemplate", "NetworkPolicy"}),
        (("paperclip", "uploads", "bucket"), {"ConfigMap", "Deployment"}),
        (("paperclip", "env", "PRICE"), {"ConfigMap", "Deployment"}),
        (("ruflo", "route", "host"), {"IngressRoute"}),
    ],
)
def test_an_unknown_value_reaches_only_the_objects_that_use_it(path, expected):
    places = unknown_places(render("everything", [path], unknown))
    assert {place[0].partition("/")[0] for place in places} == expected


def test_an_output_brings_its_secrecy_and_its_dependencies_to_its_own_leaves_only():
    def program():
        zone = pulumi.CustomResource("test:index:Zone", "zone", {"host": "a.example.test"})
        route = c.RouteSettings(host=Output.secret(zone.host))
        c.Paperclip("app", c.PaperclipSettings(route=route, image=Output.from_input("app:1")))

    rendered = Rendered(program)
    secret = {
        (obj["kind"], path[-2])
        for obj in rendered.objects
        for path, leaf in leaves_of(obj)
        if leaf == rpc._special_secret_sig
    }
    assert secret == {
        ("ConfigMap", "PAPERCLIP_PUBLIC_URL"),
        ("ConfigMap", "PAPERCLIP_ALLOWED_HOSTNAMES"),
        ("Deployment", "checksum/config"),
        ("Ingress", "host"),
        ("Ingress", 0),
    }
    waiting = {
        it.inputs["kind"]
        for it in rendered.resources
        if it.is_kubernetes_object and any(urn.endswith("::zone") for urn in it.dependencies)
    }
    assert waiting == {"ConfigMap", "Deployment", "Ingress"}


def paperclip(site=None, **settings):
    return c.Paperclip("app", c.PaperclipSettings(**settings), site=c.Site(**site or {}))


def postgres(**settings):
    return c.Postgres("db", c.PostgresSettings(**settings), namespace="space")


def store(secret):
    login = {"secret": secret, "namespace": "space"}
    infisical = c.Infisical(project="a", environment="b", credentials=login)
    return c.SecretStore("store", c.SecretStoreSettings(name="store", infisical=infisical))


HERE = {"namespace": "space"}
WEB = c.Backend("web", "space", 80)


@pytest.mark.parametrize(
    ("value", "declare", "expected"),
    [
        ("A", lambda it: paperclip(route={"host": it}), "app.route.host: expected a lower-case"),
        ("192.0.2.1", lambda it: paperclip(route={"host": it}), "app.route.host: a route needs"),
        (None, lambda it: paperclip(public_url=it), "app.publicUrl: is an Output whose value"),
        ("x", lambda it: paperclip(env={"DB_PASSWORD": it}), "app.env.DB_PASSWORD: this looks"),
        ("postgres:14", lambda it: paperclip(database={"image": it}), "app.database.image: Paper"),
        ("bitnami/postgresql:16", lambda it: postgres(image=it), "db.image: this image has the"),
        (
            "db-postgresql",
            lambda it: postgres(password={"existing": it}, admin_password={"generate": True}),
            "db-postgresql.adminPassword: the Secret db-postgresql exists",
        ),
        (
            "keys",
            lambda it: paperclip(
                {"backup": c.BackupSettings(**BACKUP)}, secrets={"s3": {"existing": it}}
            ),
            "app.secrets.s3: this is one of the backup's own secrets",
        ),
        (
            "mine",
            lambda it: paperclip(
                {"backup": c.BackupSettings(**BUCKET, password={"existing": it})},
                secrets={"s3": {"existing": "mine"}},
            ),
            "app.secrets.s3: this is one of the backup's own secrets",
        ),
        (
            "http://llm.example.test",
            lambda it: paperclip(
                {"litellm_url": it, "network_policies": c.NetworkPolicySettings()}, shell={}
            ),
            "networkPolicies.litellm: its URL seems to lead to a private address",
        ),
        ("http://llm/v1", lambda it: c.Site(litellm_url=it), "litellmUrl: leave out /v1"),
        (
            "s3://a",
            lambda it: c.Site(backup=c.BackupSettings(**BACKUP | {"bucket": it})),
            "backup.bucket: expected a bucket's name",
        ),
        ("A", store, "store.infisical.credentials.secret: expected a Kubernetes name"),
        ("A", lambda it: c.Route("r", c.RouteSettings(host=it), backend=WEB), "r.host: expected"),
        (
            "A",
            lambda it: c.Shell("s", c.ShellSettings(image=it), selector={"a": "b"}, **HERE),
            "s.image: expected an image",
        ),
        (
            "a",
            lambda it: c.Monitoring("m", c.MonitoringSettings(runbook_url=it), objects=[], **HERE),
            "m.runbookUrl: expected an http",
        ),
        (
            "a b",
            lambda it: c.ExternalSecret(
                "e",
                c.ExternalSecretSettings(data={"key": it}),
                site=c.Site(secret_store=store("login")),
                **HERE,
            ),
            "e.data.key: expected the name of a key",
        ),
    ],
)
def test_a_component_refuses_a_bad_value_once_it_is_known(value, declare, expected):
    (message,) = refusal(lambda: declare(Output.secret(value)))
    assert message.startswith(expected)


def test_a_check_between_two_outputs_runs_although_a_third_is_unknown():
    def program():
        same = Output.from_input("a.test")
        hosts = {(name, "route", "host"): same for name in ("paperclip", "ruflo")}
        c.parse_settings(replaced(EVERYTHING, hosts | {("backup", "bucket"): unknown()}))

    assert refusal(program) == ["ruflo.route.host: paperclip already has it"]


def test_a_malformed_patch_is_refused_beside_an_unknown_image():
    mount = {"name": "paperclip", "volumeMounts": [{"name": "nothing", "mountPath": "/a"}]}
    patch = {"Deployment/app": {"spec": {"template": {"spec": {"containers": [mount]}}}}}

    def program():
        patches = c.Patches(patch)
        paperclip({"patches": patches}, image=unknown(), auth_secret={"existing": unknown()})
        patches.check()

    assert "mounts nothing, which is not a volume" in refusal(program)[0]


def test_a_patch_may_hold_an_output_of_any_type():
    def deploy(wrap):
        patches = {"Service/ruflo-web": {"spec": {"externalIPs": wrap(["192.0.2.9"])}}}
        raw = ALTERNATIVES | {"patches": patches, "networkPolicies": {"router": {"anywhere": True}}}
        del raw["paperclip"]
        c.deploy(c.parse_settings(raw))

    assert_same(Rendered(lambda: deploy(Output.from_input)), Rendered(lambda: deploy(list)))


def test_a_sites_storage_class_and_litellm_url_may_be_outputs():
    def declare(wrap):
        site = {"storage_class": wrap("fast"), "litellm_url": wrap("http://llm:4000")}
        paperclip(site, shell=SHELL, litellm_agents=LITELLM_AGENTS | {"key": {"existing": "a"}})

    assert_same(Rendered(lambda: declare(Output.from_input)), Rendered(lambda: declare(str)))


def test_an_external_secret_takes_its_keys_and_its_template_from_outputs():
    def render_secret(wrap):
        def program():
            template = {"url": wrap("https://{{ .key }}@a.test")}
            settings = c.ExternalSecretSettings(data={"key": wrap("KEY")}, template=template)
            c.ExternalSecret("e", settings, site=c.Site(secret_store=store("login")), **HERE)

        return Rendered(program)

    assert_same(render_secret(Output.from_input), render_secret(str))


def test_every_other_setting_says_that_it_must_be_plain():
    output = object.__new__(Output)
    models = (c.StackSettings, c.ExternalSecretSettings)
    for model, name, field in (each for root in models for each in fields_below(root)):
        if name == "value":
            continue
        container = get_origin(field.annotation)
        misplaced = (
            [] if takes_output(field.annotation) and container not in (tuple, Mapping) else [output]
        )
        if container in (dict, Mapping):
            misplaced.append({output: "a"})
        if container in (dict, tuple) and not takes_output(field.annotation):
            misplaced.append([output] if container is tuple else {"a": output})
        for value in misplaced:
            with pytest.raises(pydantic.ValidationError) as error:
                model(**{name: value})
            assert MUST_BE_PLAIN in str(error.value), (model, name)


@pytest.mark.parametrize(
    ("declare", "place"),
    [
        (c.Paperclip, "Paperclip.name"),
        (lambda it: c.Volume(it, c.VolumeSettings(), **HERE), "Volume.name"),
        (lambda it: c.Volume("v", c.VolumeSettings(), namespace=it), "v.namespace"),
        (lambda it: c.Postgres("db", c.PostgresSettings(), namespace=it), "db.namespace"),
        (lambda it: c.Site(backup=it), "backup"),
        (
            lambda it: c.parse_settings(merge(ALTERNATIVES, {"ruflo": {"namespace": it}})),
            "ruflo.namespace",
        ),
    ],
)
def test_a_name_or_a_namespace_must_be_plain(declare, place):
    (message,) = refusal(lambda: declare(Output.from_input("a")))
    assert message.startswith(f"{place}: {MUST_BE_PLAIN}")


def test_an_output_in_an_f_string_is_refused(monkeypatch):
    monkeypatch.delenv("PULUMI_ERROR_OUTPUT_STRING")

    def text():
        return f"http://{Output.from_input('a')}"

    def own_object():
        obj = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
        c.Component("Own", "own", None, None).declare(obj | {"data": {"url": text()}})

    with pytest.raises(pydantic.ValidationError, match=r"env\.URL\n.*use Output\.concat"):
        Rendered(lambda: paperclip(env={"URL": text()}))
    assert refusal(own_object)[0].startswith("ConfigMap/a.data.url: was made by turning an Output")
    assert refusal(lambda: c.Site(litellm_url=text()))[0].startswith("litellmUrl: was made by")


@pytest.mark.parametrize("wrap", [str, Output.from_input])
def test_output_attributes_give_the_plain_values_and_wait_for_their_objects(wrap):
    def program():
        pool = c.IpPool("pool", c.IpPoolSettings(blocks=[{"cidr": "192.0.2.0/28"}]))
        site = {"backup": c.BackupSettings(**BACKUP | {"bucket": wrap("saved")})}
        shell = {"service": {"address": "192.0.2.2"}}
        app = paperclip(site, route={"host": wrap("a.test")}, shell=shell)
        assert isinstance(app.url, str if wrap is str else Output)
        secret = c.ExternalSecret("token", c.ExternalSecretSettings(generate=["a"]), **HERE)
        for owner in (
            pool,
            store("a"),
            secret,
            app,
            app.route,
            app.database,
            app.volume,
            app.shell,
            app.backup,
        ):
            for name, output in vars(owner).items():
                if name.endswith("_output"):
                    reader = f"{type(owner).__name__}.{name}"
                    pulumi.CustomResource("test:index:Reader", reader, {"value": output})

    rendered = Rendered(program)
    readers = {it.urn.rpartition("::")[2]: it for it in rendered.resources if "Reader" in it.type}
    expected = {
        "Paperclip.url": ("https://a.test", "Deployment/app"),
        "Paperclip.namespace": ("app-system", "Namespace/app-system"),
        "Paperclip.service_name": ("app-lb", "Service/app-lb"),
        "Route.url": ("https://a.test", "Ingress/app"),
        "Postgres.host": ("app-db-postgresql.app-system.svc", "StatefulSet/app-db-postgresql"),
        "Volume.claim_name": ("app-data", "PersistentVolumeClaim/app-data"),
        "Shell.ssh_command": ("ssh agent@192.0.2.2", "Service/app-shell"),
        "Shell.mosh_command": ("mosh --port=60000:60015 agent@192.0.2.2", "Service/app-shell"),
        "Backup.repository": (
            "s3:https://s3.us-east-1.amazonaws.com/saved/app",
            "CronJob/app-backup",
        ),
        "IpPool.name": ("default-pool", "CiliumLoadBalancerIPPool/default-pool"),
        "SecretStore.name": ("store", "ClusterSecretStore/store"),
        "ExternalSecret.secret_name": ("token", "ExternalSecret/token"),
    }
    assert readers.keys() == {f"{name}_output" for name in expected}
    for name, (value, target) in expected.items():
        assert readers[f"{name}_output"].inputs == {"value": value}
        assert rendered.resource(target).urn in readers[f"{name}_output"].dependencies
    # A Secret that the pod needs can be put in the namespace without waiting for the pod.
    assert len(readers["Paperclip.namespace_output"].dependencies) == 1


def test_a_whole_number_from_the_engine_is_written_without_a_fraction():
    as_output = Rendered(lambda: paperclip(env={"WORKERS": Output.from_input(4.0)}))
    assert as_output.objects == Rendered(lambda: paperclip(env={"WORKERS": 4})).objects


def test_an_applications_name_must_suit_its_objects():
    (message,) = refusal(lambda: c.Paperclip("MyApp", c.PaperclipSettings()))
    assert message.startswith("MyApp: the objects take this name, so use up to 63 lower-case")


def pool(name, opts):
    c.IpPool(name, c.IpPoolSettings(blocks=[{"cidr": "192.0.2.0/28"}]), opts=opts)


def in_shared_namespace(name, opts):
    c.Paperclip(name, c.PaperclipSettings(namespace="shared"), opts=opts)


@pytest.mark.parametrize("declare", [pool, in_shared_namespace])
def test_one_object_may_be_declared_on_two_clusters_but_not_twice_on_one(declare):
    def on(cluster):
        return pulumi.ResourceOptions(providers=[k8s.Provider(cluster, context=cluster)])

    def twice(opts):
        declare("a", opts), declare("b", opts)

    assert Rendered(lambda: (declare("a", on("one")), declare("b", on("two")))).objects
    for program in (lambda: twice(None), lambda: twice(on("one"))):
        (message,) = refusal(program)
        assert message.startswith("b: ")
        assert "is declared twice on one cluster" in message
