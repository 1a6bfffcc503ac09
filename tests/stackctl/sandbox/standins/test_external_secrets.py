"""Every case runs twice, on the real External Secrets controller and on its stand-in.

The objects are those that the `ExternalSecret` component declares.
"""

import base64
import itertools
import time

import psutil
import pytest

from agent_stack.components import (
    ExternalSecret,
    ExternalSecretSettings,
    SecretStore,
    SecretStoreSettings,
    Site,
)
from agent_stack.components.core.patches import Patches
from stackctl.actions.sync import force_sync
from stackctl.errors import Failure
from stackctl.live.cluster import SECRET, Cluster, Kind
from stackctl.live.secret_age import last_change
from stackctl.maintenance.password_sources import copy_of, replace_secret
from stackctl.sandbox.standins import LEAVE_ALONE, MISSING_KEYS, STORE_DOWN, STORE_REVISION
from tests.support.external_secrets import real_controller
from tests.support.sandbox import condition, delete_and_wait, wait_for, wait_until_seen
from tests.support.stacks import Rendered
from tests.support.workloads import secret

FROM_STORE = {"data": {"TOKEN": "FIRST"}}
WRITE_ONCE = {"data": {"TOKEN": "FIRST"}, "generate": ["admin"]}
_serial = itertools.count(1)


class Case:
    """One ExternalSecret with a store of its own, which has the keys FIRST and SECOND."""

    def __init__(self, client, namespace):
        self.client, self.namespace = client, namespace
        self.is_real = namespace == "real"
        self.name = f"case-{next(_serial)}"
        self.set_store()

    def set_store(self, revision=1, missing="", down=False):
        """The real controller reads a fake provider, and the stand-in reads annotations."""
        if self.is_real:
            keys = {"FIRST", "SECOND"} - {missing}
            fake = {"data": [{"key": key, "value": f"{key}-{revision}"} for key in sorted(keys)]}
            # With no kubeconfig to sign in with, this provider fails before it connects.
            broken = {"authRef": {"name": "absent", "namespace": self.namespace, "key": "config"}}
            spec = {"provider": {"kubernetes": broken} if down else {"fake": fake}}
            annotations = {LEAVE_ALONE: "true"}
        else:
            spec = {"provider": {"fake": {"data": []}}, "controller": "not-the-real-one"}
            annotations = {STORE_REVISION: str(revision), MISSING_KEYS: missing}
            annotations |= {STORE_DOWN: "true"} if down else {}
        kind = {"apiVersion": "external-secrets.io/v1", "kind": "ClusterSecretStore"}
        store = kind | {"metadata": {"name": self.name, "annotations": annotations}, "spec": spec}
        self.client.apply(store)
        wait_for(lambda: condition(self.client.live(store)).get("status") == str(not down))
        assert wait_until_seen(self.client, store)["status"] == str(not down)

    def declare(self, settings, name=None, **spec):
        """Applies the component's objects, with `spec` as a patch. Gives the ExternalSecret."""
        name = name or self.name
        marks = {"annotations": {LEAVE_ALONE: "true"} if self.is_real else {}}
        patches = Patches({f"ExternalSecret/{name}": {"metadata": marks, "spec": spec}})

        def program():
            store = SecretStore("store", SecretStoreSettings(name=self.name))
            site = Site(secret_store=store, patches=patches)
            ExternalSecret(
                name, ExternalSecretSettings(**settings), namespace=self.namespace, site=site
            )

        external, *generators = Rendered(program).objects
        for obj in (*generators, external):
            self.client.apply(obj)
        return external

    def outcome(self, external):
        """The first answer to an ExternalSecret: whether it is Ready, why, and the message."""
        ready = wait_for(lambda: condition(self.client.live(external)))
        return ready["status"], ready["reason"], ready["message"]

    def sync(self, settings, name=None, **spec):
        external = self.declare(settings, name, **spec)
        assert self.outcome(external) == ("True", "SecretSynced", "secret synced")
        return external

    def settle(self):
        """Returns once the controller, which works in order, has seen the changes so far."""
        self.sync(FROM_STORE, f"later-{next(_serial)}")

    def secret(self):
        return self.client.get(SECRET, self.name, self.namespace)

    def values(self):
        data = (self.secret() or {}).get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def put_secret(self, **values):
        obj = secret(self.name, **values)
        self.client.create(obj | {"metadata": {"name": self.name, "namespace": self.namespace}})

    def warnings(self):
        events = self.client.list(Kind("v1", "Event"), self.namespace)
        own = [each for each in events if each["involvedObject"]["name"] == self.name]
        return "\n".join(each["message"] for each in own if each["type"] == "Warning")

    def resync(self, external):
        return force_sync(self.client, external, 20)


@pytest.fixture(scope="module")
def client(start_sandbox):
    with start_sandbox() as cluster, pytest.MonkeyPatch.context() as patch:
        for namespace in ("real", "stand-in"):
            cluster.kubectl("create", "namespace", namespace)
        patch.setenv("KUBECONFIG", str(cluster.sandbox.kubeconfig))
        with real_controller(cluster, "real") as process:
            yield Cluster("sandbox")
            sockets = psutil.Process(process.pid).net_connections()
            assert {each.raddr.ip if each.raddr else "a listener" for each in sockets} == {
                "127.0.0.1"
            }


@pytest.fixture(params=["real", "stand-in"])
def case(client, request):
    return Case(client, request.param)


def test_a_secret_from_the_store_follows_its_external_secret(case):
    external = case.sync({"data": {"A": "FIRST", "B": "SECOND", "C": "FIRST"}})
    before = case.values()
    assert before["A"] == before["C"] != before["B"]
    case.declare({"data": {"A": "SECOND"}})
    wait_for(lambda: case.values() == {"A": before["B"]})
    case.client.delete(external)
    wait_for(lambda: case.secret() is None)


def test_a_secret_from_the_store_is_put_back_after_an_edit_or_a_deletion(case):
    case.put_secret(TOKEN="old", OTHER="old")
    case.sync(FROM_STORE)
    synced = case.values()
    assert list(synced) == ["TOKEN"]
    assert synced["TOKEN"] != "old"
    case.client.patch(case.secret(), {"stringData": {"TOKEN": "edited"}})
    wait_for(lambda: case.values() == synced, timeout=10)
    deleted = case.secret()
    case.client.delete(deleted)
    wait_for(
        lambda: (now := case.secret()) and now["metadata"]["uid"] != deleted["metadata"]["uid"],
        timeout=10,
    )
    assert case.values() == synced


def test_a_write_once_secret_keeps_a_rotated_value(case):
    external = case.sync(WRITE_ONCE)
    rotated, wanted = case.values() | {"TOKEN": "new"}, copy_of(case.secret(), case.name)
    wanted["data"]["TOKEN"] = base64.b64encode(b"new").decode()
    replace_secret(case.client, wanted)
    case.settle()
    assert (case.values(), case.secret()["immutable"]) == (rotated, True)
    delete_and_wait(case.client, external)
    case.sync(WRITE_ONCE)
    assert case.values() == rotated


@pytest.mark.parametrize(
    ("fault", "event"),
    [
        ({"missing": "SECOND"}, "(key: SECOND), err: Secret does not exist"),
        ({"down": True}, "is not ready"),
    ],
    ids=["a missing key", "a store that is down"],
)
def test_a_fault_of_the_store_leaves_no_secret_until_it_is_mended(case, fault, event):
    case.set_store(**fault)
    external = case.declare({"data": {"A": "FIRST", "B": "SECOND"}})
    message = "could not get secret data from provider"
    assert case.outcome(external) == ("False", "SecretSyncedError", message)
    wait_for(lambda: event in case.warnings(), timeout=10)
    assert case.secret() is None
    case.set_store()
    case.resync(external)
    assert list(case.values()) == ["A", "B"]


def test_two_external_secrets_cannot_share_a_secret(case):
    case.sync(FROM_STORE)
    second = case.declare({"data": {"B": "SECOND"}}, f"{case.name}-2", target={"name": case.name})
    message = "target is owned by another ExternalSecret"
    assert case.outcome(second) == ("False", "SecretSyncedError", message)
    assert list(case.values()) == ["TOKEN"]


def test_a_template_replaces_the_fetched_keys_or_joins_them(case):
    template = {"A": "{{ .TOKEN }}", "B": 'Bearer {{ index . "TOKEN" }}', "C": "plain"}
    case.sync(FROM_STORE | {"template": template})
    token = case.values()["A"]
    rendered = {"A": token, "B": f"Bearer {token}", "C": "plain"}
    assert case.values() == rendered
    case.declare(FROM_STORE | {"template": template}, target={"template": {"mergePolicy": "Merge"}})
    wait_for(lambda: case.values() == rendered | {"TOKEN": token})


def test_a_template_fails_on_an_unknown_key_unless_it_uses_index(case):
    external = case.declare(FROM_STORE | {"template": {"A": "{{ .TOKNE }}"}})
    assert case.outcome(external) == ("False", "SecretSyncedError", "could not update secret")
    wait_for(lambda: 'no entry for key "TOKNE"' in case.warnings(), timeout=10)
    assert case.secret() is None
    case.declare(FROM_STORE | {"template": {"A": '<{{ index . "TOKNE" }}>'}})
    wait_for(lambda: case.values() == {"A": "<>"}, timeout=10)


def test_each_generated_key_gets_a_password_of_its_own_that_fits_in_a_url(case):
    case.sync({"generate": ["password", "postgres-password"]})
    values = case.values()
    assert list(values) == ["password", "postgres-password"]
    assert len(set(values.values())) == 2
    for value in values.values():
        assert (len(value), value.isalnum(), sum(map(str.isdigit, value))) == (48, True, 12)


def test_a_secret_written_once_outlives_every_change_to_its_external_secret(case):
    external = case.sync(WRITE_ONCE)
    first = case.secret()
    assert first["immutable"]
    assert "ownerReferences" not in first["metadata"]
    case.set_store(revision=2)
    with pytest.raises(Failure, match="is written once"):
        case.resync(external)
    case.client.patch(external, {"metadata": {"annotations": {"force-sync": "1"}}})
    case.declare({"data": {"TOKEN": "SECOND"}, "generate": ["admin", "more"]})
    case.settle()
    delete_and_wait(case.client, external)
    case.sync(WRITE_ONCE)
    last = case.secret()
    assert (last["metadata"]["uid"], last["data"]) == (first["metadata"]["uid"], first["data"])


def test_a_secret_written_once_stays_missing_until_a_new_external_secret_makes_another(case):
    external = case.sync(WRITE_ONCE)
    lost = case.values()
    delete_and_wait(case.client, case.secret())
    case.settle()
    assert (case.secret(), case.outcome(external)[0]) == (None, "True")
    delete_and_wait(case.client, external)
    case.sync(WRITE_ONCE)
    assert case.values()["admin"] != lost["admin"]


@pytest.mark.parametrize("immutable", [True, False])
def test_only_an_immutable_target_keeps_a_secret_that_was_there_first(case, immutable):
    case.put_secret(admin="old")
    case.sync(WRITE_ONCE, target={"immutable": immutable})
    assert (case.values() == {"admin": "old"}) == immutable
    assert case.secret().get("immutable", False) == immutable


def test_resync_brings_a_rotated_value_and_tells_it_from_the_same_one(case):
    external = case.sync(FROM_STORE)
    before, written = case.values(), last_change(case.secret())
    time.sleep(1.05 - time.time() % 1)  # Kubernetes keeps times to the second.
    assert not case.resync(external)
    case.set_store(revision=2)
    case.settle()
    assert (case.values(), last_change(case.secret())) == (before, written)
    time.sleep(1.05 - time.time() % 1)
    assert case.resync(external)
    assert case.values() != before
    assert last_change(case.secret()) > written


def test_resync_of_a_key_that_is_gone_fails_and_keeps_the_old_value(case):
    external = case.sync(FROM_STORE)
    before = case.values()
    case.set_store(missing="FIRST")
    with pytest.raises(Failure, match=r"did not sync|to sync"):
        force_sync(case.client, external, 1)
    wait_for(lambda: case.outcome(external)[0] == "False")
    assert case.values() == before
