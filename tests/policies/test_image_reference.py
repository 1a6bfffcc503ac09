import pytest

from agent_stack.policies.kube.image_reference import parse_image


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("redis", ("docker.io", "library/redis", None, None)),
        ("redis:7.4", ("docker.io", "library/redis", "7.4", None)),
        ("index.docker.io/bitnami/redis:7", ("docker.io", "bitnami/redis", "7", None)),
        ("localhost/app", ("localhost", "app", None, None)),
        ("mirror:5000/a/b/c", ("mirror:5000", "a/b/c", None, None)),
        ("ghcr.io/a/b:1@sha256:00", ("ghcr.io", "a/b", "1", "sha256:00")),
    ],
)
def test_a_reference_splits_into_registry_repository_tag_and_digest(text, parts):
    assert parse_image(text) == parts
