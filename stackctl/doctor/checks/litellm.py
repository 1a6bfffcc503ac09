"""Finds a server that looks healthy, but gets a 401 or no list of models from LiteLLM."""

import re
from collections.abc import Iterator

from agent_stack.policies.kube import ObjectName, main_container_of

from ...live.workloads import secrets_used_by
from ..check import Check, Finding, Findings, Snapshot, Symptom, failed, note
from ..snapshot import Inconclusive
from ..stores import external_secret_of, resync
from ..workloads import Container, workloads

REFUSED = re.compile(
    r"^(?=.*(?<![\w.:])401(?![\w.])|.*\":401\b)"
    r".*(?:litellm|models|proxy server token|AuthenticationError|Authentication Error)",
    re.IGNORECASE,
)
_NO_MODELS = "Failed to load models from OpenAI base URL"
_RECENT_SECONDS = 600


def _clients(snapshot: Snapshot) -> Iterator[tuple[str, Container]]:
    """Yields the servers that are given LiteLLM's address, as subjects."""
    for _, workload in workloads(snapshot):
        server = main_container_of(workload.rendered)
        if any(each["name"] == "LITELLM_BASE_URL" for each in server.get("env", [])):
            yield workload.server.label, workload.server


def _key(container: Container, snapshot: Snapshot) -> Findings:
    lines = reversed(container.recent_log(_RECENT_SECONDS).splitlines())
    if line := next(filter(REFUSED.search, lines), ""):
        yield refusal(container, snapshot.quote_log(line, container.workload.namespace))


def refusal(container: Container, said: str) -> Finding:
    workload, snapshot = container.workload, container.snapshot
    secrets = (it.name for it in secrets_used_by(workload.rendered))
    name = next((it for it in secrets if "llm" in it.split("-")), "")
    secret = ObjectName("Secret", workload.namespace, name)
    external = external_secret_of(secret, snapshot)
    place = "the secret store" if external else "its Secret"
    restart = snapshot.fixes.on(workload.rendered, "rollout restart")
    return failed(
        f"LiteLLM refuses its key with 401: {said}. It takes only a virtual key of its own.",
        note(f"Put a valid virtual key in {place}, then:"),
        resync(external, snapshot) if external else restart,
        explains=container.outage,
        follows=[Symptom("stale", workload.label, name), Symptom("unusable", str(secret))],
    )


def _models(container: Container, snapshot: Snapshot) -> Findings:
    log = container.recent_log(_RECENT_SECONDS)
    if any(map(REFUSED.search, log.splitlines())):
        raise Inconclusive  # The cause is the key, which has a check of its own.
    if _NO_MODELS in log:
        yield failed(
            "It could not load the model list from LiteLLM, so its pages answer 500 although the"
            " pod is Ready. It restarts by itself once LiteLLM lists a model.",
            note("Check that LiteLLM is up at litellmUrl, and has a model for this key."),
            container.show_log(),
        )


CHECKS = (
    Check("litellm-key", _clients, _key, "Its recent log shows no 401 from LiteLLM."),
    Check(
        "litellm-models",
        _clients,
        _models,
        "Its recent log shows no failure to load LiteLLM's models.",
    ),
)
