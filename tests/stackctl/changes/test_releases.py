"""What a review says about another image: an upgrade, a downgrade, or the same image."""

import pytest

from agent_stack.components.core.patches import merge
from agent_stack.policies.config import load_config
from tests.policies.builders import config_file
from tests.support.changes import diff, reasons, with_data

UPSTREAM = "ghcr.io/paperclipai/paperclip"
MIRRORED = "registry.example.test/github/paperclipai/paperclip"
DIGEST = "sha256:a02ac35ac41df911af477422ea0e781cf41d2b2c600c66f0a5ac9d8c63f52c2c"
SUSPENDED = {"spec": {"replicas": 0}}
CANNOT_TELL = "cannot tell an upgrade from a downgrade"


def server(tag, repository=UPSTREAM):
    return with_data(f"{repository}:{tag}", "/paperclip")


@pytest.mark.parametrize(
    "new", [server(f"2026.916.1@{DIGEST}"), server("sha-d554c47", MIRRORED)], ids=["tag", "mirror"]
)
def test_the_same_image_under_another_name_restarts_and_is_no_upgrade(new):
    report = diff(server("sha-d554c47"), new)
    assert (report.impact, report.blocks) == ("downtime", False)
    assert "not an upgrade" in reasons(report)
    assert "migrations" not in reasons(report)


def test_a_new_tag_on_the_old_digest_is_told_why_it_is_no_upgrade():
    report = diff(server(f"2026.916.1@{DIGEST}"), server(f"2026.1123.0@{DIGEST}"))
    assert "The digest overrides the tag" in reasons(report)


def test_an_image_that_stays_is_not_mentioned():
    assert "image" not in reasons(diff(server("sha-1"), merge(server("sha-1"), SUSPENDED)))


def test_an_upgrade_says_how_it_is_undone():
    report = diff(server("sha-d554c47"), server("2026.1117.0"))
    assert not report.blocks
    assert "`stackctl up` saves a restore point" in reasons(report)
    assert "`stackctl rollback` undoes" in reasons(report)
    assert "downgrade" not in reasons(report)


@pytest.mark.parametrize("before", [{}, SUSPENDED], ids=["running", "suspended"])
@pytest.mark.parametrize("after", [{}, SUSPENDED], ids=["running", "suspended"])
def test_a_downgrade_blocks_until_it_is_accepted(before, after):
    sides = merge(server("sha-d554c47"), before), merge(server("2026.824.1", MIRRORED), after)
    report = diff(*sides)
    assert (report.impact, report.blocks) == ("data-loss", True)
    assert "may not read the migrated database. Use `stackctl rollback`" in reasons(report)
    assert "undoes the upgrade" not in reasons(report)
    assert not diff(*sides, accepted=[it.token for it in report.blockers]).blocks


@pytest.mark.parametrize(
    ("old", "new"),
    [("sha-d554c47", "sha-4f1b9e2"), ("2026.916.1", "latest"), ("latest", "2026.824.1")],
)
def test_tags_with_no_order_do_not_block_and_the_report_admits_it(old, new):
    report = diff(server(old), server(new))
    assert not report.blocks
    assert CANNOT_TELL in reasons(report)


def test_the_users_own_image_facts_are_used(tmp_path):
    release = '{version: "2026.824.1", tags: [sha-1]}'
    text = f"images: [{{repositories: [paperclipai/paperclip], releases: [{release}], source: x}}]"
    config = load_config(config_file(tmp_path, text))
    assert diff(server("sha-d554c47"), server("sha-1"), config=config).impact == "data-loss"
    assert "not an upgrade" in reasons(diff(server("2026.824.1"), server("sha-1"), config=config))


def test_an_older_release_of_another_application_does_not_block():
    assert not diff(server("2.0", "acme/wiki"), server("1.0", "acme/wiki")).blocks


@pytest.mark.parametrize(
    ("old", "new", "blocks"),
    [
        (f"postgres@{DIGEST}", f"registry.example.test/library/postgres@{DIGEST}", False),
        (f"postgres@{DIGEST}", f"postgres:17.6@{DIGEST}", False),
        ("postgres:latest", "registry.example.test/library/postgres:latest", True),
    ],
)
def test_the_same_postgresql_image_is_not_taken_for_another_major_version(old, new, blocks):
    report = diff(*(with_data(it, "/var/lib/postgresql") for it in (old, new)))
    assert ("major version" in reasons(report)) is blocks
