import pytest

from tests.policies.builders import manifest
from tests.policies.networking import (
    RuleUnderTest,
    app,
    container,
    env,
    matching,
    network_policy,
    port,
    service,
)

rule = RuleUnderTest("networkpolicy-blocks-client")
DATABASE = [
    app("db", container(ports=[port(5432, "sql")])),
    service("db", {"name": "db", "port": 80, "targetPort": "sql"}),
]
CLOSED = network_policy(matching(app="db"))
DNS = {"ports": [{"port": 53, "protocol": "UDP"}]}
TO_DB = {"to": [{"podSelector": matching(app="db")}]}
BACKEND = {"name": "db", "port": 80}
ROUTES = [
    manifest(
        "networking.k8s.io/v1",
        "Ingress",
        "db",
        spec={"defaultBackend": {"service": {"name": "db", "port": {"name": "db"}}}},
    ),
    manifest(
        "gateway.networking.k8s.io/v1",
        "HTTPRoute",
        "db",
        spec={"rules": [{"backendRefs": [BACKEND]}]},
    ),
    manifest(
        "traefik.io/v1alpha1", "IngressRoute", "db", spec={"routes": [{"services": [BACKEND]}]}
    ),
]


def client(**variables):
    return app("web", container(env=env(**variables)))


def admitting(peer, number=5432):
    rule = {"from": [peer], "ports": [{"port": number}]}
    return network_policy(matching(app="db"), "admit", ingress=[rule])


def letting_out(*rules):
    return network_policy(matching(app="web"), policyTypes=["Egress"], egress=[*rules])


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("DB_HOST", "db", "warning"),
        ("DB", "db:80", "warning"),
        ("DB", "db.apps.svc.cluster.local", "warning"),
        ("DB", "http://db.apps/path", "warning"),
        ("DB", "jdbc:postgresql://db/app", "warning"),
        ("DB", "postgres://app:$(PASSWORD)@db.apps.svc:80/app", "warning"),
        ("PEERS", "other:80,db:80", "warning"),
        ("DB_NAME", "db", "pass"),
        ("DB_HOST", "db.example.com", "pass"),
        ("DB_HOST", "db.other.svc", "pass"),
        ("DB", "postgres://db:secret@elsewhere/db", "pass"),
        ("ALLOWED_HOSTS", "db.apps.svc", "pass"),
    ],
)
def test_which_variables_declare_a_call(name, value, expected):
    assert rule(client(**{name: value}), *DATABASE, CLOSED) == expected


def test_a_config_map_declares_a_call_and_its_value_is_not_quoted():
    config = manifest("v1", "ConfigMap", "web", data={"URL": "redis://:hunter2@db"})
    web = app("web", container(envFrom=[{"configMapRef": {"name": "web"}, "prefix": "DB_"}]))
    (finding,) = rule.findings(web, config, *DATABASE, CLOSED)
    assert "sets DB_URL to Service apps/db, but NetworkPolicy apps/guard" in finding.message
    assert "hunter2" not in finding.message


@pytest.mark.parametrize(
    ("policies", "expected"),
    [
        ([], "pass"),
        ([CLOSED, admitting({"podSelector": matching(app="web")})], "pass"),
        ([admitting({"podSelector": matching(app="api")})], "warning"),
        ([admitting({"podSelector": {}}, number=80)], "warning"),
        ([admitting({"ipBlock": {"cidr": "192.0.2.0/24"}})], "pass"),
        ([letting_out(DNS)], "warning"),
        ([letting_out(DNS, TO_DB)], "pass"),
    ],
)
def test_policies_on_either_end(policies, expected):
    assert rule(client(DB_HOST="db"), *DATABASE, *policies) == expected


def test_a_server_that_names_itself_is_no_client():
    server = app("db", container(env=env(SELF="http://db"), ports=[port(5432, "sql")]))
    assert rule(server, DATABASE[1], CLOSED) == "pass"


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([TO_DB], "warning"),
        ([{"ports": [{"port": 53}]}], "warning"),
        ([DNS | {"to": [{"podSelector": matching(app="kube-dns")}]}], "warning"),
        ([DNS | {"to": [{"namespaceSelector": {}, "podSelector": matching(a="b")}]}], "pass"),
        ([{"ports": [{"port": "dns", "protocol": "UDP"}]}], "pass"),
        ([{}], "pass"),
        ([], "pass"),
    ],
)
def test_a_pod_that_may_go_out_needs_dns(rules, expected):
    assert rule(client(), letting_out(*rules)) == expected


def test_a_pod_with_its_own_resolver_does_not():
    assert rule(app(pod={"dnsPolicy": "None"}), letting_out(TO_DB)) == "pass"


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route["kind"])
def test_a_route_s_backend_must_be_open_to_another_namespace(route):
    assert rule(route, *DATABASE, admitting({"podSelector": {}})) == "warning"
    assert rule(route, *DATABASE, admitting({"namespaceSelector": matching(a="b")})) == "pass"


def test_a_controller_at_hand_is_checked_as_itself():
    traefik = app("traefik")
    traefik["spec"]["template"]["metadata"]["labels"] = {"app.kubernetes.io/name": "traefik"}
    objects = [ROUTES[-1], traefik, *DATABASE]
    other = {"namespaceSelector": {}, "podSelector": matching(app="nginx")}
    assert rule(*objects, admitting({"podSelector": {}})) == "pass"
    assert rule(*objects, admitting(other)) == "warning"
