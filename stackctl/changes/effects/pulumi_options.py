"""The effects that come from Pulumi itself, and not from Kubernetes."""

from ..edits import Edit
from ..impact import Effects, data_loss, note, rejected
from ..steps import Action

PROTECTED = rejected(
    "It is protected, so Pulumi stops here until you run `pulumi state unprotect` on it."
)


def protection(edit: Edit) -> Effects:
    """Reports a step that Pulumi refuses because the resource is protected."""
    if edit.step.protected:
        yield PROTECTED


def other_cluster(edit: Edit) -> Effects:
    """Reports whether a change to the provider moves the stack to another cluster."""
    if edit.action is Action.REPLACE:
        yield data_loss(
            "The stack moves to another cluster, so everything is deleted here and created empty"
            " there; if only the context's name changed, set cluster.id to the old name."
        )
    elif edit.touches("spec.context", "spec.kubeconfig"):
        yield note("Pulumi takes the new context for the same cluster, and moves nothing.")
