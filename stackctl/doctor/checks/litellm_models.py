"""Finds a Ruflo that could not load LiteLLM's model list, and so answers 500 while Ready."""

from collections.abc import Iterator

from ...live.fixes import note
from ..findings import Check, Finding, failed
from ..snapshot import Inconclusive, Snapshot
from ..workloads import Container
from .litellm_key import RECENT_SECONDS, REFUSED, clients

_NO_MODELS = "Failed to load models from OpenAI base URL"


def examine(container: Container, snapshot: Snapshot) -> Iterator[Finding]:
    if not container.is_running:
        raise Inconclusive
    log = container.recent_log(RECENT_SECONDS)
    if any(map(REFUSED.search, log.splitlines())):
        raise Inconclusive  # The cause is the key, which has a check of its own.
    if _NO_MODELS in log:
        yield failed(
            "It could not load the model list from LiteLLM, so its pages answer 500 although the"
            " pod is Ready. It restarts by itself once LiteLLM lists a model.",
            note("Check that LiteLLM is up at litellmUrl, and has a model for this key."),
            container.show_log(),
        )


CHECK = Check(
    "litellm-models", clients, examine, "Its recent log shows no failure to load LiteLLM's models."
)
