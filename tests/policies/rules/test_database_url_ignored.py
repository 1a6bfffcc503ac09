import pytest

from tests.policies.networking import RuleUnderTest, app, container
from tests.policies.wiring import keyed, whole

rule = RuleUnderTest("database-url-ignored")


@pytest.mark.parametrize(
    ("image", "verdict"),
    [
        ("ghcr.io/derio-net/ruflo-server:1", "warning"),
        ("acme/ruvocal:1", "warning"),
        ("ghcr.io/derio-net/ruflo-shell:1", "pass"),
    ],
)
def test_only_the_chat_server_ignores_it(image, verdict):
    assert rule(app("web", container(image=image, env=[keyed("DATABASE_URL")]))) == verdict
    assert rule(app("web", container(image=image, envFrom=[whole(name="unseen")]))) == "pass"
