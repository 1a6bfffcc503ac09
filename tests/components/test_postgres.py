from dataclasses import replace

import pytest

from agent_stack.components import Postgres, PostgresSettings, SettingsError
from agent_stack.components.postgres.flavours import FLAVOURS
from tests.support.stacks import Rendered, by_name, render_minimal, render_stack

SERVER = "StatefulSet/paperclip-db-postgresql"
SECRET = "ExternalSecret/paperclip-db-postgresql"


def with_database(**database):
    return render_minimal(paperclip={"database": database}, secretStore={"name": "vault"})


def test_it_works_alone_with_an_application_role_that_is_not_the_superuser():
    settings = PostgresSettings(user="shop", name="orders")
    rendered = Rendered(lambda: Postgres("db", settings, namespace="shop"))
    env = by_name(rendered.container("StatefulSet/db-postgresql", "postgresql")["env"])
    assert "POSTGRES_USER" not in env
    assert env["APP_USER"]["value"] == "shop"
    assert env["POSTGRES_PASSWORD"]["valueFrom"]["secretKeyRef"]["key"] == "postgres-password"
    assert env["PGDATA"]["value"] == "/var/lib/postgresql/data/pgdata"


@pytest.mark.parametrize("password", [{"generate": True}, {"store": "DB_PASSWORD"}])
def test_a_password_is_written_once_wherever_it_comes_from(password):
    rendered = with_database(password=password)
    spec = rendered[SECRET]["spec"]
    assert spec["refreshPolicy"] == "CreatedOnce"
    assert (spec["target"]["immutable"], spec["target"]["creationPolicy"]) == (True, "Orphan")
    assert rendered.resource(SECRET).protect


def test_moving_the_password_as_documented_keeps_the_protected_secret():
    rendered = with_database(password={"existing": "rotated"}, adminPassword={"generate": True})
    env = by_name(rendered.container(SERVER, "postgresql")["env"])
    assert rendered.resource(SECRET).urn == with_database().resource(SECRET).urn
    assert env["APP_PASSWORD"]["valueFrom"]["secretKeyRef"]["name"] == "rotated"
    assert env["POSTGRES_PASSWORD"]["valueFrom"]["secretKeyRef"]["name"] == SECRET.split("/")[1]


def test_the_exporter_comes_from_the_flavour(monkeypatch):
    own = replace(FLAVOURS["official"], exporter_image="r.test/exporter:1", exporter_uid=7)
    monkeypatch.setitem(FLAVOURS, "official", own)
    rendered = render_minimal(paperclip={})
    exporter = rendered.container("StatefulSet/paperclip-db-postgresql", "metrics")
    assert (exporter["image"], exporter["securityContext"]["runAsUser"]) == (own.exporter_image, 7)


def test_the_exporter_skips_what_the_applications_role_may_not_read():
    assert with_database().container(SERVER, "metrics")["args"] == ["--no-collector.wal"]


def test_an_existing_secret_is_never_written():
    assert SECRET not in with_database(password={"existing": "paperclip-db-postgresql"})


def test_generating_into_an_existing_secret_is_refused():
    settings = PostgresSettings(
        password={"existing": "db-postgresql"}, admin_password={"generate": True}
    )
    with pytest.raises(SettingsError, match="take both passwords from it"):
        Rendered(lambda: Postgres("db", settings, namespace="shop"))


def test_an_external_database_is_only_a_reference():
    rendered = with_database(external={"secret": "main-app"})
    assert SERVER not in rendered
    env = by_name(rendered.container("Deployment/paperclip", "paperclip")["env"])
    assert env["DATABASE_URL"]["valueFrom"]["secretKeyRef"] == {"name": "main-app", "key": "uri"}


def test_the_claim_exists_before_the_stateful_set_that_would_make_an_unprotected_one():
    rendered = with_database()
    assert "PersistentVolumeClaim/data-paperclip-db-postgresql-0" in rendered.waits_for(SERVER)
    assert rendered[SERVER]["spec"]["volumeClaimTemplates"][0]["metadata"] == {"name": "data"}


def test_bitnamis_server_runs_in_the_group_that_may_write_its_configuration():
    frank = render_stack("frank")
    security = frank.container(SERVER, "postgresql")["securityContext"]
    assert (security["runAsUser"], security["runAsGroup"]) == (1001, 0)
    assert frank.container(SERVER, "metrics") == render_stack("dev").container(SERVER, "metrics")
