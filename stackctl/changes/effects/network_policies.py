"""Changes to network policies that let more traffic through."""

from itertools import product
from typing import Any

from agent_stack.policies.kube import Field, Resource, kinds

from ..defaults import policy_types
from ..edits import Edit
from ..impact import Effects, exposure
from ..normal_form import normal_form
from ..steps import Action

KINDS = (kinds.NETWORK_POLICY, kinds.CILIUM_POLICY, kinds.CILIUM_CLUSTER_POLICY)


def loosened(edit: Edit) -> Effects:
    """Reports a policy that is deleted or may allow more. Any edit to Cilium's rules counts."""
    old, new = edit.old, edit.new
    if edit.action is Action.DELETE:
        yield exposure("The policy is deleted, so what it held back may get through.")
    if not (old and new and edit.touches("spec", "specs", "metadata.namespace")):
        return
    if old.qualified_kind != kinds.NETWORK_POLICY:
        yield exposure("Its rules change, and may let more through.")
    elif edit.touches("spec.podSelector", "metadata.namespace"):
        yield exposure("It selects other pods, so some may lose its protection.")
    else:
        before, after = _allowed_traffic(old), _allowed_traffic(new)
        for direction, had in before.items():
            if direction not in after or not all(_is_among(*it, had) for it in after[direction]):
                yield exposure(f"It allows {direction} that it did not before.")


def _allowed_traffic(policy: Resource) -> dict[str, list[tuple[Any, Any]]]:
    """Returns the allowed (peer, port) pairs of each restricted direction. None means any."""
    spec = Field(normal_form(policy), (), policy.manifest)["spec"]
    restricted = spec["policyTypes"].texts() or policy_types(spec.mapping())
    return {
        direction: [
            (peer, port)
            for rule in spec[direction]
            for peer in [it.value for it in rule[peers]] or [None]
            for port in [it.value for it in rule["ports"]] or [None]
        ]
        for direction, peers in (("ingress", "from"), ("egress", "to"))
        if direction.title() in restricted
    }


def _is_among(peer: Any, port: Any, allowed: list[tuple[Any, Any]]) -> bool:
    return any(pair in allowed for pair in product((None, peer), (None, port)))
