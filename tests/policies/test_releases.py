"""Which references name the same image, and which of two is the older release."""

import itertools
import random

import pytest

from agent_stack.components.site.conventions import Conventions
from agent_stack.policies.config import load_config
from agent_stack.policies.kube.releases import is_older, is_same_image
from tests.policies.builders import config_file

UPSTREAM = "ghcr.io/paperclipai/paperclip"
MIRRORED = "registry.example.test:5000/github/paperclipai/paperclip"
FLAT = "registry.example.test/paperclip"
FORK = "ghcr.io/acme/paperclip"
KNOWN = "sha256:a02ac35ac41df911af477422ea0e781cf41d2b2c600c66f0a5ac9d8c63f52c2c"
ONE, TWO = (f"sha256:{digit * 64}" for digit in "12")
SEEDS = range(20)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (f"{UPSTREAM}:sha-d554c47", f"{UPSTREAM}:2026.916.1"),
        (f"{UPSTREAM}:sha-d554c47", f"{UPSTREAM}@{KNOWN}"),
        (f"{UPSTREAM}:sha-d554c47", f"{MIRRORED}:2026.916.1@{KNOWN}"),
        (f"{UPSTREAM}:2026.916.1", f"{FLAT}:sha-d554c47"),
        (f"{UPSTREAM}:sha-1", f"{MIRRORED}:sha-1"),
        (f"{UPSTREAM}:sha-1", f"{UPSTREAM}:sha-1@{ONE}"),
        (f"{UPSTREAM}:2026.1.0@{ONE}", f"example.test/desk:2027.1.0@{ONE}"),
        (f"{UPSTREAM}:sha-d554c47", f"example.test/desk@{KNOWN}"),
        ("postgres:17.6", "registry.example.test/hub/library/postgres:17.6"),
        ("postgres:latest", "docker.io/library/postgres:latest"),
    ],
)
def test_these_are_the_same_image(a, b):
    assert is_same_image(a, b) and is_same_image(b, a)
    assert is_older(a, b) is False and is_older(b, a) is False


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (f"{UPSTREAM}:sha-1@{ONE}", f"{UPSTREAM}:sha-1@{TWO}"),
        (f"{UPSTREAM}:sha-d554c47", f"{UPSTREAM}:2026.916.1@{ONE}"),
        (f"{UPSTREAM}:2026.916.1", f"{FORK}:2026.916.1"),
        (f"{UPSTREAM}:sha-d554c47", f"{FORK}:2026.916.1"),
        (f"{UPSTREAM}:latest", f"{MIRRORED}:latest"),
        (f"{UPSTREAM}:latest", f"{UPSTREAM}:latest@{ONE}"),
        (UPSTREAM, f"{UPSTREAM}@{ONE}"),
        ("postgres:17.6", "postgres:17.6-alpine"),
        ("postgres:17.6", "mysql:17.6"),
    ],
)
def test_these_may_be_different_images(a, b):
    assert not is_same_image(a, b) and not is_same_image(b, a)


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (f"{UPSTREAM}:2026.916.1", f"{UPSTREAM}:2026.1117.0"),
        (f"{UPSTREAM}:2026.824.1", f"{UPSTREAM}:sha-d554c47"),
        (f"{MIRRORED}@{KNOWN}", f"{UPSTREAM}:v2026.916.2"),
        (f"{UPSTREAM}:2027.1.0@{KNOWN}", f"{UPSTREAM}:2026.1117.0"),
        (f"{UPSTREAM}:0.3.1", f"{UPSTREAM}:2026.824.1"),
        (f"{UPSTREAM}:2026.916.1-canary.3", f"{UPSTREAM}:2026.916.1"),
        (f"{FORK}:2026.824.1-ours", f"{UPSTREAM}:2026.916.1"),
        ("postgres:9.6", "postgres:17-alpine"),
    ],
)
def test_the_first_is_the_older_release(older, newer):
    assert (is_older(older, newer), is_older(newer, older)) == (True, False)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (f"{UPSTREAM}:sha-4c6c0c6", f"{UPSTREAM}:sha-d554c47"),
        (f"{UPSTREAM}:1234567", f"{UPSTREAM}:7654321"),
        (f"{UPSTREAM}:864f1e3", f"{UPSTREAM}:2026.916.1"),
        (f"{UPSTREAM}@{ONE}", f"{UPSTREAM}@{TWO}"),
        (f"{UPSTREAM}:latest", f"{UPSTREAM}:2026.916.1"),
        (f"{UPSTREAM}:2026.916", f"{UPSTREAM}:2026.916.1"),
        (f"{UPSTREAM}:2026.916.1-ours", f"{UPSTREAM}:2026.916.1"),
        (f"{UPSTREAM}:2026.916.1-beta.1", f"{UPSTREAM}:2026.916.1-canary.1"),
        (f"{FORK}:1.0.0", f"{UPSTREAM}:2026.916.1"),
        ("example.test/acme/wiki:2026.1.0", f"{UPSTREAM}:2026.916.1"),
        (f"{UPSTREAM}:1.{'9' * 5000}", f"{UPSTREAM}:2.0"),
        ("", f"{UPSTREAM}:2.0"),
    ],
    ids=lambda it: it[-24:],
)
def test_the_tags_do_not_show_the_order(a, b):
    assert is_older(a, b) is None and is_older(b, a) is None


def test_a_users_releases_add_to_the_built_in_ones_and_win_over_them(tmp_path):
    text = f"""
    images:
      - repositories: [paperclipai/paperclip]
        releases:
          - {{version: "2026.824.1", tags: [sha-1]}}
          - {{version: "2026.916.1", digest: "{ONE}"}}
        source: Our own registry.
    """
    catalogue = load_config(config_file(tmp_path, text)).images
    assert is_older(f"{UPSTREAM}:sha-1", f"{UPSTREAM}:sha-d554c47", catalogue)
    assert is_same_image(f"{MIRRORED}@{ONE}", f"{UPSTREAM}:sha-d554c47", catalogue)


def any_references(seed):
    choose = random.Random(seed).choice
    tags = ["sha-d554c47", "sha-1", "latest", "2026", "2026.916", "2026.916.1", "v2026.916.1"]
    tags += ["2026.916.1-rc.1", "2026.916.1-ours", "2026.824.1", "2026.1117.0", "0.3.1"]
    digests = ["", "", "", *(f"@{it}" for it in (KNOWN, ONE, TWO))]
    names = [UPSTREAM, UPSTREAM, MIRRORED, FLAT, FORK]
    return [f"{choose(names)}:{choose(tags)}{choose(digests)}" for _ in range(12)]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_answers_about_any_two_images_agree_with_each_other(seed):
    for a, b in itertools.product(any_references(seed), repeat=2):
        assert is_same_image(a, a)
        assert is_same_image(a, b) == is_same_image(b, a)
        orders = is_older(a, b), is_older(b, a)
        assert orders in [(True, False), (False, True), (False, False), (None, None)]
        assert not is_same_image(a, b) or orders == (False, False)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mirror_changes_no_answer_about_a_pinned_image(seed):
    mirrored = Conventions(image_registry="mirror.example.test:5000/a/b").mirrored
    pinned = [it for it in any_references(seed) if not it.endswith("latest") and FLAT not in it]
    for a, b in itertools.product(pinned, repeat=2):
        assert is_same_image(mirrored(a), b) == is_same_image(a, b)
        assert is_older(mirrored(a), b) == is_older(a, b)


@pytest.mark.parametrize("seed", SEEDS)
def test_versions_are_ordered_by_their_numbers_and_not_as_text(seed):
    choose = random.Random(seed).choice
    versions = [tuple(choose([0, 2, 10, 916, 1117]) for _ in range(3)) for _ in range(10)]
    for a, b in itertools.product(versions, repeat=2):
        images = (
            f"{choose([UPSTREAM, MIRRORED])}:{choose(['', 'v'])}{'.'.join(map(str, it))}"
            for it in (a, b)
        )
        assert is_older(*images) is (a < b)
