"""The small components, each used alone as someone else's program would."""

import pytest

from agent_stack import components as c
from tests.support.stacks import Rendered


@pytest.mark.parametrize(
    ("mode", "strategy"),
    [
        ("ReadWriteOnce", "Recreate"),
        ("ReadWriteOncePod", "Recreate"),
        ("ReadWriteMany", "RollingUpdate"),
    ],
)
def test_mounting_an_exclusive_volume_gives_recreate(mode, strategy):
    def program():
        volume = c.Volume("notes", c.VolumeSettings(access_mode=mode), namespace="wiki")
        pod = c.Pod({"app": "wiki"}, fs_group=1000)
        pod.containers.append(
            {"name": "wiki", "volumeMounts": [pod.mount_volume("d", volume, "/d")]}
        )
        assert pod.deployment("wiki", "wiki")["spec"]["strategy"] == {"type": strategy}

    assert Rendered(program).resource("PersistentVolumeClaim/notes").protect


POOL = {
    "blocks": [{"cidr": "192.0.2.0/28"}, {"start": "192.0.2.100", "stop": "192.0.2.110"}],
    "held_by_others": {"192.0.2.3": "Grafana"},
    "l2_policy": {},
}


@pytest.mark.parametrize("version", ["cilium.io/v2", "cilium.io/v2alpha1"])
def test_the_pool_takes_either_api_version_and_the_l2_policy_its_only_one(version):
    rendered = Rendered(lambda: c.IpPool("lan", c.IpPoolSettings(**POOL, api_version=version)))
    assert [obj["apiVersion"] for obj in rendered.objects] == ["cilium.io/v2alpha1", version]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("192.0.2.16", "outside the pool"),
        ("192.0.2.99", "outside the pool"),
        ("192.0.2.111", "outside the pool"),
        ("2001:db8::1", "outside the pool"),
        ("192.0.2.3", "held by Grafana"),
        ("192.0.2.110", "held by first"),
    ],
)
def test_even_an_unmanaged_pool_refuses_an_address_that_would_stay_pending(address, cause):
    def program():
        pool = c.IpPool("lan", c.IpPoolSettings(**POOL, manage=False))
        pool.reserve("192.0.2.110", "first")
        with pytest.raises(c.SettingsError, match=cause):
            pool.reserve(address, "second")

    assert Rendered(program).objects == []


def test_another_provider_is_passed_through_and_an_existing_store_is_only_named():
    provider = {"vault": {"server": "https://vault.test", "ca_bundle": "kept as written"}}

    def program():
        c.SecretStore("made", c.SecretStoreSettings(name="vault", provider=provider))
        c.SecretStore("named", c.SecretStoreSettings(name="theirs"))

    (store,) = Rendered(program).objects
    assert store["spec"] == {"provider": provider}


def external_secret(**settings):
    def program():
        site = c.Site(secret_store=c.SecretStore("s", c.SecretStoreSettings(name="vault")))
        c.ExternalSecret("api", c.ExternalSecretSettings(**settings), namespace="n", site=site)

    return Rendered(program)["ExternalSecret/api"]


def test_a_required_secret_is_awaited_and_an_optional_one_is_not():
    required = external_secret(data={"A": "B"})["metadata"]["annotations"]
    optional = external_secret(data={"A": "B"}, required=False)["metadata"]["annotations"]
    assert required["pulumi.com/waitFor"] == "condition=Ready"
    assert "pulumi.com/skipAwait" not in required
    assert optional["pulumi.com/skipAwait"] == "true"


def test_a_template_decides_the_secrets_keys():
    secret = external_secret(data={"A": "B"}, template={"URL": "https://x.test/{{ .A }}"})
    assert secret["spec"]["target"]["template"]["data"] == {"URL": "https://x.test/{{ .A }}"}


def test_reading_the_store_without_one_is_refused():
    settings = c.ExternalSecretSettings(data={"A": "B"})
    with pytest.raises(c.SettingsError, match="there is no secretStore"):
        Rendered(lambda: c.ExternalSecret("api", settings, namespace="n"))


def route(**via):
    settings = c.RouteSettings(host="app.test", via=c.Routing(**via))
    (obj,) = Rendered(lambda: c.Route("app", settings, backend=c.Backend("web", "n", 80))).objects
    return obj


def test_a_route_is_an_ingress_with_tls_by_default():
    assert route()["spec"]["tls"] == [{"hosts": ["app.test"], "secretName": "app-tls"}]
    assert "tls" not in route(https=False)["spec"]


def test_a_traefik_middleware_can_live_in_another_namespace():
    spec = route(traefik={"middlewares": ["auth/sso", "headers"]})["spec"]
    assert spec["routes"][0]["middlewares"] == [
        {"name": "sso", "namespace": "auth"},
        {"name": "headers"},
    ]
    assert spec["tls"] == {}


@pytest.mark.parametrize(("https", "entry_point"), [(True, "websecure"), (False, "web")])
def test_traefik_serves_where_the_url_says(https, entry_point):
    assert route(traefik={}, https=https)["spec"]["entryPoints"] == [entry_point]


def test_a_gateway_route_names_its_listener():
    spec = route(gateway={"name": "edge", "namespace": "gw", "listener": "https"})["spec"]
    assert spec["parentRefs"] == [{"name": "edge", "namespace": "gw", "sectionName": "https"}]
    assert spec["rules"] == [{"backendRefs": [{"name": "web", "port": 80}]}]
