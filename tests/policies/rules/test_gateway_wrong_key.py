import pytest

from tests.policies.networking import RuleUnderTest, env
from tests.policies.wiring import external, keyed, reading, whole

rule = RuleUnderTest("gateway-wrong-key")
GATEWAY = "http://litellm.litellm.svc:4000"
CLIENT = reading(whole(), *env(OPENAI_BASE_URL=GATEWAY))
WRONG = external(OPENAI_API_KEY="OPENROUTER_API_KEY")


def templated(value):
    data = {"OPENAI_API_KEY": value, "OPENAI_BASE_URL": GATEWAY, "OPENROUTER_API_KEY": "{{ .up }}"}
    return external(target={"template": {"data": data}}, up="OPENROUTER_API_KEY", own="LITELLM_KEY")


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([CLIENT, WRONG], "error"),
        ([reading(whole()), templated("{{ .up }}")], "error"),
        ([reading(whole()), templated('{{ index . "up" | trim }}')], "error"),
        ([reading(whole()), templated("{{ .own }}")], "pass"),
        (
            [
                reading(keyed("k", variable="OPENAI_API_KEY"), *env(OPENAI_API_BASE=GATEWAY)),
                external(k="anthropic/key"),
            ],
            "error",
        ),
        (
            [
                CLIENT,
                external(OPENAI_API_KEY="LITELLM_KEY", OPENROUTER_API_KEY="OPENROUTER_API_KEY"),
            ],
            "pass",
        ),
        ([CLIENT, external(OPENAI_API_KEY="LITELLM_KEY_FOR_OPENROUTER")], "pass"),
        ([CLIENT, external(OPENAI_API_KEY="OPENAI_API_KEY")], "pass"),
        (
            [reading(whole(), *env(OPENAI_BASE_URL="https://openrouter.test/litellm")), WRONG],
            "pass",
        ),
        ([reading(whole(), whole(name="unseen"), *env(OPENAI_BASE_URL=GATEWAY)), WRONG], "warning"),
    ],
)
def test_the_key_is_followed_to_its_name_in_the_store(objects, verdict):
    assert rule(*objects) == verdict
