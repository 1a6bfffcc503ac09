"""What `init` makes of a cluster, and the stack file that says so."""

import io
from dataclasses import replace
from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_stack.policies.config import Config
from stackctl.errors import BadInput, Failure
from stackctl.init.choices import Choices, checked_host, choose
from stackctl.init.files import fixed_files, write_missing
from stackctl.init.keys import KEYS, missing_keys
from stackctl.init.pod_network import find_pod_network
from stackctl.init.stack_text import stack_text
from stackctl.init.survey import Survey
from stackctl.project.checking import check_manifests
from stackctl.project.rendering import render
from stackctl.project.sources import manifests_of
from stackctl.project.stack_files import StackFile

HOST = "desk.example.com"
LETS_ENCRYPT = {"acme": {"server": "https://acme.example.test/directory"}}
STAGING = {"acme": {"server": "https://acme-staging.example.test/directory"}}


def a_class(name, default=False, **fields):
    marks = (f"{kind}class.kubernetes.io/is-default-class" for kind in ("storage", "ingress"))
    annotations = dict.fromkeys(marks, str(default).lower())
    return {"metadata": {"name": name, "annotations": annotations}, **fields}


def issuer(name, spec, ready=True):
    status = {"conditions": [{"type": "Ready", "status": str(ready)}]}
    return {"metadata": {"name": name}, "spec": spec, "status": status}


def node(address, *ranges):
    addresses = [{"address": address}, {"address": "node-1"}]
    return {"spec": {"podCIDRs": list(ranges)}, "status": {"addresses": addresses}}


def pod(address, **spec):
    return {"spec": spec, "status": {"podIP": address}}


K3S = Survey(
    storage_classes=[a_class("local-path", default=True)],
    ingress_classes=[a_class("traefik", default=True)],
    issuers=[],
    api_groups=frozenset({"apps"}),
    nodes=[node("192.0.2.10", "10.42.0.0/24")],
    system_pods=[],
    calico_pools=[],
    cilium_config={},
    has_paperclip=False,
)
FORBIDDEN = replace(K3S, storage_classes=None, ingress_classes=None, issuers=None, nodes=[])


def chosen(host=HOST, yes=False, **cluster):
    return choose(replace(K3S, **cluster), "home", host, yes=yes)


@pytest.fixture
def typing(monkeypatch):
    def type_lines(*lines):
        keyboard = io.StringIO("".join(f"{line}\n" for line in lines))
        keyboard.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", keyboard)
        return keyboard

    return type_lines


def test_a_plain_k3s_leaves_nothing_to_ask(typing):
    keyboard = typing("unread")
    choices = chosen()
    assert (choices.storage_class, choices.ingress_class) == ("local-path", "traefik")
    assert (choices.issuer, choices.pod_network) == (None, ["10.42.0.0/16"])
    assert ["browsers will warn" in it for it in choices.warnings] == [True]
    assert keyboard.tell() == 0


def test_the_default_class_wins_and_else_the_only_one():
    classes = [a_class("a"), a_class("b", default=True)]
    assert chosen(storage_classes=classes).storage_class == "b"
    assert chosen(ingress_classes=classes[:1]).ingress_class == "a"


SEVERAL = [
    a_class("by-hand", provisioner="kubernetes.io/no-provisioner", allowVolumeExpansion=True),
    a_class("fixed"),
    a_class("growing", allowVolumeExpansion=True),
]


def test_a_choice_with_no_terminal_names_the_flag():
    with pytest.raises(BadInput, match="Add --yes to take growing"):
        chosen(storage_classes=SEVERAL)


def test_yes_takes_the_suggestion_and_says_what_it_passed_over():
    reason = chosen(storage_classes=SEVERAL, yes=True).reasons["Storage class"]
    assert reason == "growing, by --yes, in place of fixed, by-hand"


@pytest.mark.parametrize(("lines", "name"), [(["nope", "fixed"], "fixed"), ([""], "growing")])
def test_a_choice_is_asked_until_the_answer_is_one_of_them(typing, lines, name):
    typing(*lines)
    assert chosen(storage_classes=SEVERAL).storage_class == name


def test_a_cluster_with_no_storage_is_refused():
    with pytest.raises(Failure, match="has no storage class"):
        chosen(storage_classes=[])


def test_a_host_with_no_ingress_class_is_warned_of():
    assert "nothing will serve" in chosen(ingress_classes=[]).warnings[0]


def test_the_host_is_asked_for_only_on_a_terminal(typing):
    assert chosen(None).host is None
    typing("https://desk", HOST, "unread")
    assert chosen(None).host == HOST
    assert chosen(None, yes=True).host is None


def test_with_no_host_no_route_is_decided():
    choices = chosen(None, ingress_classes=SEVERAL)
    assert (choices.ingress_class, choices.warnings) == (None, [])


@pytest.mark.parametrize("host", ["", "Desk.example.com", "https://me:hunter2@desk", "192.0.2.1"])
def test_a_host_that_no_route_could_have_is_refused(host):
    with pytest.raises(BadInput, match="--host: expected") as refusal:
        checked_host(host)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("issuers", "name"),
    [
        ([issuer("own", {"ca": {}}), issuer("try", STAGING), issuer("le", LETS_ENCRYPT)], "le"),
        ([issuer("own", {"ca": {}}), issuer("le", LETS_ENCRYPT, ready=False)], "own"),
        ([issuer("le", LETS_ENCRYPT, ready=False)], None),
    ],
)
def test_a_ready_issuer_that_browsers_trust_is_preferred(issuers, name):
    assert chosen(issuers=issuers).issuer == name


def test_what_may_not_be_read_is_left_to_the_cluster_and_said():
    choices = choose(FORBIDDEN, "home", HOST, yes=False)
    assert (choices.storage_class, choices.ingress_class, choices.pod_network) == (None, None, ())
    assert sum("you may not list" in it for it in choices.reasons.values()) == 3
    assert "paperclip.trustProxy" in choices.warnings[-1]


def test_a_paperclip_that_runs_already_is_warned_of():
    assert "docs/adoption.md" in chosen(has_paperclip=True).warnings[-1]


CILIUM = {"ipam": "cluster-pool", "cluster-pool-ipv4-cidr": "10.8.0.0/14 10.16.0.0/16"}
POOLS = [{"spec": {"cidr": "172.16.0.0/18"}}, {"spec": {"cidr": "10.9.0.0/16", "disabled": True}}]


@pytest.mark.parametrize(
    ("cluster", "ranges"),
    [
        ({"cilium_config": CILIUM}, ["10.16.0.0/16", "10.8.0.0/14"]),
        ({"cilium_config": CILIUM | {"ipam": "kubernetes"}}, ["10.42.0.0/16"]),
        ({"calico_pools": POOLS}, ["172.16.0.0/18"]),
        ({"nodes": [node("10.42.200.1", "10.42.0.0/24")]}, ["10.42.0.0/24"]),
        (
            {"nodes": [node("192.0.2.1", "10.42.1.0/24", "fd00:42:0:1::/64")]},
            ["10.42.0.0/16", "fd00:42::/56"],
        ),
        (
            {
                "nodes": [node("10.0.1.5")],
                "system_pods": [pod("10.0.3.7"), pod("172.20.0.1", hostNetwork=True), pod("")],
            },
            ["10.0.0.0/16"],
        ),
    ],
    ids=["cilium", "cilium on the nodes' ranges", "calico", "beside the LAN", "dual stack", "eks"],
)
def test_the_pod_network_comes_from_whatever_assigns_it(cluster, ranges):
    assert find_pod_network(replace(K3S, **cluster)).ranges == ranges


@given(st.integers(0, 1023), st.integers(0, 1023))
def test_the_network_covers_a_nodes_pods_and_never_the_node(of_pods, of_node):
    pods = ip_network((0x0A000000 + of_pods * 256, 24))
    address = ip_address(0x0A000001 + of_node * 256)
    (found,) = find_pod_network(replace(K3S, nodes=[node(str(address), str(pods))])).ranges
    assert pods.subnet_of(ip_network(found))
    assert (address in ip_network(found)) == (address in pods)


def written(folder, text):
    (folder / "Pulumi.desk.yaml").write_text(text, encoding="utf-8")
    return StackFile(folder / "Pulumi.desk.yaml", "desk", None)


@given(
    st.text(min_size=1).filter(str.isprintable)
    | st.sampled_from(["no", "null", "010", "1e3", "a: b # c", "arn:aws:eks:eu:1:cluster/a"])
)
def test_any_name_reads_back_as_it_was_given(tmp_path_factory, name):
    choices = Choices(name, storage_class=name, issuer=name)
    settings = written(tmp_path_factory.getbasetemp(), stack_text(choices)).settings
    assert settings["cluster"] == {"context": name, "storageClass": name}
    assert list(settings["routing"]["ingress"]["annotations"].values()) == [name]


def rendered(folder, text):
    write_missing(folder, fixed_files())
    return render(StackFile(written(folder, text).path, "desk", folder))


@pytest.mark.parametrize(
    ("host", "cluster", "rules"),
    [
        (HOST, replace(K3S, issuers=[issuer("le", LETS_ENCRYPT)]), []),
        (None, replace(K3S, api_groups={"cilium.io", "external-secrets.io"}), []),
        (HOST, FORBIDDEN, ["trust-proxy-missing"]),
    ],
)
def test_the_stack_needs_no_custom_kind_and_passes_the_policies(tmp_path, host, cluster, rules):
    text = stack_text(choose(cluster, "home", host, yes=False))
    rendering = rendered(tmp_path, text.replace(": {}", ": {value: {secure: 'v1:AAAA:AAAA'}}"))
    groups = {it["apiVersion"].rpartition("/")[0] for it in rendering.objects}
    assert groups <= {"", "apps", "batch", "networking.k8s.io"}
    assert [it.rule for it in check_manifests(manifests_of(rendering), Config()).findings] == rules


def test_a_stack_cannot_deploy_until_every_key_is_generated(tmp_path):
    text = stack_text(chosen())
    assert missing_keys(written(tmp_path, text)) == list(KEYS)
    with pytest.raises(BadInput) as refusal:
        rendered(tmp_path, text)
    assert [key for key in KEYS if key not in str(refusal.value)] == []


def test_a_key_that_is_set_or_left_to_its_default_is_not_missing(tmp_path):
    text = "config: {agent-stack:paperclip: {authSecret: {generate: true}, masterKey: {}}}"
    assert missing_keys(written(tmp_path, text)) == ["paperclip.masterKey"]
