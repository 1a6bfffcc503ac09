"""Who may reach whom, judged from the rendered policies. No traffic is sent."""

import functools
from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_stack.components import SettingsError
from agent_stack.components.network.places import internet
from agent_stack.policies.config import Config
from agent_stack.policies.kube.index import Index
from agent_stack.policies.kube.network.reachability import Pod, reach
from tests.support.stacks import pod_template, render_settings, render_stack, settings_of

pytestmark = pytest.mark.slow

NAME = "app.kubernetes.io/name"
ADDRESSES = {
    "internet": "203.0.113.7",
    "internet6": "2001:db8::7",
    "office": "192.0.2.7",
    "lan10": "10.20.0.5",
    "lan172": "172.31.255.254",
    "lan192": "192.168.0.1",
    "lan6": "fd12::1",
    "cgnat": "100.127.0.1",
    "link-local6": "fe80::1",
    "metadata": "169.254.169.254",
    "metadata6": "fd00:ec2::254",
    "metadata-mapped": "::ffff:169.254.169.254",
    "metadata-nat64": "64:ff9b::a9fe:a9fe",
    "metadata-6to4": "2002:a9fe:a9fe::1",
    "metadata-azure": "168.63.129.16",
    "node-local-dns": "169.254.20.10",
    "node": "10.0.0.11",
}
NEIGHBOURS = {
    "coredns": ("kube-system", {"k8s-app": "kube-dns"}),
    "traefik": ("traefik-system", {NAME: "traefik"}),
    "beside-traefik": ("traefik-system", {NAME: "other"}),
    "fake-traefik": ("default", {NAME: "traefik"}),
    "nginx": ("ingress-nginx", {NAME: "ingress-nginx"}),
    "prometheus": ("monitoring", {NAME: "prometheus"}),
    "litellm": ("litellm", {NAME: "litellm"}),
    "litellm-db": ("litellm", {NAME: "postgresql"}),
    "minio": ("minio", {NAME: "minio"}),
    "homepage": ("homepage", {NAME: "homepage"}),
    "stray": ("paperclip-system", {NAME: "stray"}),
}
TEMPLATES = {
    "paperclip": "Deployment/paperclip",
    "ruflo": "Deployment/ruflo",
    "database": "StatefulSet/paperclip-db-postgresql",
    "backup": "CronJob/paperclip-backup",
    "restore": "PodTemplate/paperclip-backup-restore",
    "ruflo-backup": "CronJob/ruflo-backup",
}
CLOSED_TO_AGENTS = ADDRESSES.keys() - {"internet", "internet6", "office"}

# The changes to production, then rows of: source, destination, port, verdict.
TABLES = {
    "production": (
        {},
        """
        paperclip       coredns         53/UDP      yes
        paperclip       coredns         53          yes
        paperclip       coredns         9153        no
        ruflo           node-local-dns  53/UDP      yes
        backup          coredns         53/UDP      yes
        paperclip       database        5432        yes
        backup          database        5432        yes
        restore         database        5432        yes
        ruflo           database        5432        no
        ruflo-backup    database        5432        no
        stray           database        5432        no
        paperclip       database        9187        no
        prometheus      database        9187        yes
        prometheus      database        5432        no
        prometheus      paperclip       3100        no
        database        internet        443         no
        database        paperclip       3100        no
        traefik         paperclip       3100        yes
        traefik         ruflo           3000        yes
        traefik         ruflo           80          no
        traefik         ruflo           2222        no
        beside-traefik  paperclip       3100        no
        fake-traefik    paperclip       3100        no
        ruflo           paperclip       3100        no
        paperclip       ruflo           3000        no
        paperclip       ruflo           2222        no
        paperclip       backup          8000        no
        office          paperclip       3100        no
        office          ruflo           2222        yes
        office          ruflo           60015/UDP   yes
        office          ruflo           60016/UDP   no
        office          ruflo           3000        no
        internet        ruflo           2222        no
        ruflo           litellm         4000        yes
        ruflo           litellm-db      5432        no
        paperclip       litellm         4000        no
        paperclip       internet        443         yes
        paperclip       internet6       443         yes
        ruflo           internet        22          yes
        backup          internet        443         yes
        backup          internet        22          no
        backup          lan10           443         yes
        ruflo-backup    lan6            443         yes
        backup          metadata        443         no
        backup          metadata6       443         no
        stray           internet        443         no
        homepage        stray           80          no
        """,
    ),
    "a Service's port is not its pod's": (
        {
            "litellmUrl": "http://gateway.litellm.svc.cluster.local",
            "networkPolicies": {"litellm": None},
        },
        """
        ruflo           litellm         4000        yes
        ruflo           minio           4000        no
        """,
    ),
    "stores in the cluster and on the LAN": (
        {
            "backup": {"endpoint": "http://10.20.0.5:9000"},
            "paperclip": {"uploads": {"endpoint": "http://s3.minio.svc"}, "shell": {}},
        },
        """
        backup          lan10           9000        yes
        backup          lan192          9000        no
        backup          internet        443         no
        paperclip       lan10           9000        no
        paperclip       minio           9000        yes
        ruflo           minio           9000        no
        paperclip       litellm         4000        yes
        """,
    ),
    "a store that is named as service.namespace": (
        {"backup": {"endpoint": "http://minio.minio:9000"}},
        """
        backup          minio           9000        yes
        backup          lan10           9000        yes
        paperclip       minio           9000        no
        """,
    ),
    "stores that are named": (
        {
            "networkPolicies": {
                "uploads": {"network": "10.20.0.5"},
                "backup": {"namespace": "minio"},
            }
        },
        """
        paperclip       lan10           443         yes
        paperclip       lan10           22          no
        backup          minio           9000        yes
        backup          lan10           443         no
        """,
    ),
    "an external database": (
        {
            "paperclip": {"database": {"external": {"secret": "db-app"}}},
            "backup": {"postgresImage": "postgres:17.6"},
            "networkPolicies": {"database": {"network": "10.20.0.0/24"}},
        },
        """
        paperclip       lan10           5432        yes
        backup          lan10           5432        yes
        paperclip       lan10           22          no
        ruflo           lan10           5432        no
        """,
    ),
    "an Ingress, and load balancers that hide or keep the source": (
        {
            "routing": {"traefik": None, "ingress": {"className": "nginx"}},
            "networkPolicies": {"router": {"namespace": "ingress-nginx", "labels": None}},
            "paperclip": {"service": {"address": "198.51.100.3"}},
            "ruflo": {"shell": {"service": {"sourceRanges": None}}},
        },
        """
        nginx           ruflo           3000        yes
        traefik         ruflo           3000        no
        node            paperclip       3100        yes
        homepage        paperclip       3100        yes
        node            paperclip       8000        no
        internet        ruflo           2222        yes
        internet6       ruflo           2222        yes
        """,
    ),
    "more clients and destinations": (
        {
            "paperclip": {
                "network": {
                    "clients": [{"namespace": "homepage"}],
                    "destinations": [{"network": "10.20.0.0/24", "ports": [22]}],
                    "denyOtherPods": False,
                }
            },
            "ruflo": {"network": {"internet": False}},
            "networkPolicies": {
                "privateNetworks": ["2001:db8::/48"],
                "dns": [{"anywhere": True}],
            },
        },
        """
        homepage        paperclip       3100        yes
        homepage        paperclip       8000        no
        homepage        ruflo           3000        no
        paperclip       lan10           22          yes
        paperclip       lan10           443         no
        paperclip       internet        443         yes
        paperclip       internet6       443         no
        ruflo           internet        443         no
        ruflo           litellm         4000        yes
        ruflo           node            53/UDP      yes
        ruflo           node            10250       no
        stray           internet        443         yes
        stray           database        5432        no
        """,
    ),
    "no internet is left": (
        {"networkPolicies": {"privateNetworks": ["0.0.0.0/0", "::/0"]}},
        """
        ruflo           internet        443         no
        ruflo           lan10           443         no
        """,
    ),
    "a namespace that something else owns": (
        {"paperclip": {"createNamespace": False}},
        """
        stray           internet        443         yes
        stray           paperclip       3100        no
        paperclip       lan10           443         no
        """,
    ),
}


class Network:
    def __init__(self, rendered):
        self._index = Index(Config())
        for each in rendered.objects:
            self._index.add(each)
        pods = dict(NEIGHBOURS)
        for name, target in TEMPLATES.items():
            if target in rendered:
                obj = rendered[target]
                pods[name] = obj["metadata"]["namespace"], pod_template(obj)["metadata"]["labels"]
        self._ends = {name: ip_address(address) for name, address in ADDRESSES.items()}
        for name, (namespace, labels) in pods.items():
            self._ends[name] = Pod(namespace, labels, address=ip_address("10.244.3.4"))

    def allows(self, source, destination, port):
        number, _, protocol = port.partition("/")
        ends = self._ends[source], self._ends[destination]
        return reach(*ends, int(number), self._index, protocol or "TCP").allowed


@functools.cache
def network(case):
    return Network(render_settings(settings_of("production", **TABLES[case][0])))


@pytest.mark.parametrize("case", TABLES)
def test_who_may_reach_whom(case):
    rows = [line.split() for line in TABLES[case][1].strip().splitlines()]
    words = {True: "yes", False: "no", None: "unsettled"}
    assert [[*row[:3], words[network(case).allows(*row[:3])]] for row in rows] == rows


@pytest.mark.parametrize("source", ["paperclip", "ruflo"])
def test_agents_reach_nothing_private(source):
    allows = network("production").allows
    verdicts = {allows(source, each, port) for each in CLOSED_TO_AGENTS for port in ("80", "443")}
    assert verdicts == {False}


def test_without_the_setting_nothing_is_denied():
    assert Network(render_stack("frank")).allows("ruflo", "database", "5432") is True


def test_the_database_is_reached_without_matching_a_pod_by_address():
    """Cilium never matches an ipBlock to a pod."""
    policy = render_stack("production")["NetworkPolicy/paperclip-db-postgresql"]
    assert "ipBlock" not in str(policy)


def test_the_denial_comes_after_the_allowances():
    assert render_stack("production").waits_for("NetworkPolicy/ruflo-default-deny") >= {
        "NetworkPolicy/ruflo",
        "NetworkPolicy/ruflo-backup",
    }


networks = st.ip_addresses().flatmap(
    lambda address: st.integers(0, address.max_prefixlen).map(
        lambda length: ip_network((address, length), strict=False)
    )
)


@given(networks)
def test_a_private_network_is_left_out_in_a_way_that_the_api_server_takes(private):
    for block in (each["ipBlock"] for each in internet([str(private)])):
        whole, holes = ip_network(block["cidr"]), [*map(ip_network, block["except"])]
        assert all(hole.subnet_of(whole) and hole != whole for hole in holes)
        assert private in holes or not private.overlaps(whole)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"routing": None, "networkPolicies": {"router": None}},
            "networkPolicies.router: the route does not show",
        ),
        (
            {"backup": None, "paperclip": {"database": {"external": {"secret": "db"}}}},
            "networkPolicies.database: an external database's address",
        ),
        (
            {"litellmUrl": "http://litellm.litellm:4000", "networkPolicies": {"litellm": None}},
            "networkPolicies.litellm: .* seems to lead to a private address",
        ),
        (
            {"paperclip": {"uploads": {"endpoint": "https://nas.home.arpa"}}},
            "networkPolicies.uploads: .* seems to lead to a private address",
        ),
        (
            {"paperclip": {"uploads": {"endpoint": "http://minio.minio:9000"}}},
            "networkPolicies.uploads: minio.minio:9000 seems to lead to a private address",
        ),
        ({"paperclip": {"network": {"internet": False}}}, "networkPolicies.uploads: .* closed"),
        ({"networkPolicies": None, "ruflo": {"network": {}}}, "ruflo.network: has no effect"),
        ({"networkPolicies": {"backup": {"labels": {"a": "b"}}}}, "labels go with namespace"),
        ({"networkPolicies": {"backup": {}}}, "set exactly one of namespace, network, anywhere"),
        ({"backup": {"endpoint": "http://s3:99999"}}, "backup.endpoint: expected a host"),
        ({"ruflo": {"service": {"sourceRanges": ["10.0.0.0/8"]}}}, "sourceRanges needs an address"),
    ],
)
def test_what_cannot_be_derived_is_asked_for(changes, message):
    with pytest.raises(SettingsError, match=message):
        render_settings(settings_of("production", **changes))
