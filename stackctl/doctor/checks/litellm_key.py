"""LiteLLM answers 401 to a server that otherwise looks well."""

import re
from collections.abc import Iterator

from ...live.fixes import note, steps
from ..findings import Check, Finding, Symptom
from ..snapshot import Inconclusive, Snapshot
from ..stores import maker_of, resync
from ..workloads import Container, references, workloads

ID = "litellm-key"
REFUSED = re.compile(
    r"^(?=.*(?<![\w.:])401(?![\w.])|.*\":401\b)"
    r".*(?:litellm|models|proxy server token|AuthenticationError|Authentication Error)",
    re.IGNORECASE,
)
RECENT_SECONDS = 600


def clients(snapshot: Snapshot) -> Iterator[tuple[str, Container]]:
    for _, workload in workloads(snapshot):
        server = workload.rendered["spec"]["template"]["spec"]["containers"][0]
        if any(each["name"] == "LITELLM_BASE_URL" for each in server.get("env", [])):
            yield workload.server.label, workload.server


def examine(container: Container, snapshot: Snapshot) -> Iterator[Finding]:
    if not container.is_running:
        raise Inconclusive
    lines = reversed(container.recent_log(RECENT_SECONDS).splitlines())
    if line := next(filter(REFUSED.search, lines), ""):
        yield refusal(container, snapshot.quote_log(line, container.workload.namespace))


def refusal(container: Container, said: str) -> Finding:
    workload, snapshot = container.workload, container.workload.snapshot
    secrets = [it.name for it in references(workload.rendered) if it.kind == "Secret"]
    name = next((it for it in secrets if "llm" in it.split("-")), "")
    maker = maker_of(name, workload.namespace, snapshot)
    return Finding(
        ID,
        container.label,
        "failed",
        f"LiteLLM refuses its key with 401: {said}. It takes only a virtual key of its own.",
        steps(
            note(
                f"Put a valid virtual key in {'the secret store' if maker else 'its Secret'}, then:"
            ),
            resync(maker, snapshot)
            if maker
            else snapshot.fixes.on(workload.rendered, "rollout restart"),
        ),
        explains=container.outage,
        follows=[
            Symptom("stale", workload.label, name),
            Symptom("unusable", f"Secret {workload.namespace}/{name}"),
        ],
    )


CHECK = Check(ID, clients, examine, "Its recent log shows no 401 from LiteLLM.")
