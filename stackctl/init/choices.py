"""Decides a new stack's settings, and asks only where the cluster leaves a choice."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from agent_stack.components.core.scalars import Hostname
from agent_stack.policies.kube import Manifest, annotations_of, name_of

from ..errors import BadInput, Failure
from ..live.cluster import is_ready
from ..terminal import ask, printable, progress
from .pod_network import find_pod_network
from .survey import Survey

_ADDONS = {"external-secrets.io": "External Secrets", "cilium.io": "Cilium"}


@dataclass
class Choices:
    """The settings of a new stack. None leaves a setting to the cluster."""

    context: str
    host: str | None = None
    storage_class: str | None = None
    ingress_class: str | None = None
    issuer: str | None = None
    pod_network: Sequence[str] = ()
    addons: Sequence[str] = ()
    """The optional controllers that the cluster has, by their product names."""
    reasons: dict[str, str] = field(default_factory=dict)
    """What was chosen and why, by subject, for the user to read."""
    warnings: list[str] = field(default_factory=list)


def checked_host(host: str) -> str:
    """Returns the host name, or raises `BadInput` if no route could have it."""
    try:
        if not TypeAdapter(Hostname).validate_python(host).replace(".", "").isdigit():
            return host
    except ValidationError:
        pass
    # It is not quoted, since a URL may hold a password.
    raise BadInput(
        "--host: expected a lower-case name such as desk.example.com, with no scheme, port or path"
    )


def choose(survey: Survey, context: str, host: str | None, *, yes: bool) -> Choices:
    """Returns the settings. With `yes`, each question gets its suggested answer."""
    choices = Choices(context, host)
    _choose_storage(choices, survey.storage_classes, yes)
    if not host and survey.ingress_classes != [] and not yes and sys.stdin.isatty():
        choices.host = _ask_for_host()
    if choices.host:
        choices.reasons["Address"] = f"https://{choices.host}"
        _choose_ingress(choices, survey.ingress_classes, yes)
        _choose_issuer(choices, survey.issuers, yes)
    else:
        choices.reasons["Address"] = "none, so it is reached by `kubectl port-forward`"
    _choose_pod_network(choices, survey)
    choices.addons = [name for group, name in _ADDONS.items() if group in survey.api_groups]
    for name in _ADDONS.values():
        choices.reasons[name] = f"{'found' if name in choices.addons else 'not found'}; not needed"
    if survey.has_paperclip:
        choices.warnings.append(
            "A Paperclip already runs in paperclip-system, and the new keys are not its keys. Set"
            " paperclip.namespace for a second one, or see docs/adoption.md to take it over."
        )
    return choices


def _choose_storage(choices: Choices, classes: list[Manifest] | None, yes: bool) -> None:
    if classes is None:
        choices.reasons["Storage class"] = "the cluster's default, as you may not list the classes"
        return
    if not classes:
        raise Failure(
            f"the cluster {printable(choices.context)} has no storage class, and Paperclip and its"
            " database need volumes. Install a provisioner, such as local-path or Longhorn"
        )
    # Suggested first: a class that makes volumes by itself, and then one whose volumes can grow.
    ranked = sorted(
        classes,
        key=lambda it: (
            it.get("provisioner") == "kubernetes.io/no-provisioner",
            not it.get("allowVolumeExpansion"),
        ),
    )
    choices.storage_class = _choose_class(choices, "Storage class", ranked, yes)


def _choose_ingress(choices: Choices, classes: list[Manifest] | None, yes: bool) -> None:
    if classes:
        choices.ingress_class = _choose_class(choices, "Ingress class", classes, yes)
    elif classes is None:
        choices.reasons["Ingress class"] = "the cluster's default, as you may not list the classes"
    else:
        choices.reasons["Ingress class"] = "none found"
        choices.warnings.append(
            f"The cluster has no ingress class, so perhaps nothing will serve {choices.host}."
            " Install an ingress controller, or set routing.gateway or routing.traefik."
        )


def _choose_class(choices: Choices, subject: str, classes: list[Manifest], yes: bool) -> str:
    mark = f"{subject.lower().replace(' ', '')}.kubernetes.io/is-default-class"
    defaults = [it for it in classes if annotations_of(it).get(mark) == "true"]
    reason = "the cluster's default" if defaults else "the only one"
    return _one_of(choices, subject, defaults or classes, reason, yes)


def _choose_issuer(choices: Choices, issuers: list[Manifest] | None, yes: bool) -> None:
    subject = "Certificate issuer"
    if ready := list(filter(is_ready, issuers or ())):
        public = list(filter(_is_trusted_by_browsers, ready))
        reason = "the only one that " + ("browsers trust" if public else "is ready")
        choices.issuer = _one_of(choices, subject, public or ready, reason, yes)
        return
    choices.reasons[subject] = "none, as " + (
        "you may not list them" if issuers is None else "no ClusterIssuer is ready"
    )
    choices.warnings.append(
        f"Nothing issues a certificate for {choices.host}, so browsers will warn. Put one in the"
        " Secret paperclip-system/paperclip-tls, or name a cert-manager issuer in the stack file."
    )


def _is_trusted_by_browsers(issuer: Manifest) -> bool:
    """Whether the issuer uses ACME, and not a staging server such as Let's Encrypt's."""
    acme = issuer["spec"].get("acme")
    return bool(acme) and "staging" not in acme.get("server", "")


def _choose_pod_network(choices: Choices, survey: Survey) -> None:
    if found := find_pod_network(survey):
        choices.pod_network = found.ranges
        choices.reasons["Pod network"] = f"{', '.join(found.ranges)}, from {found.source}"
        return
    choices.reasons["Pod network"] = "not found"
    if choices.host:
        choices.warnings.append(
            "Add the cluster's pod network to paperclip.trustProxy. Until then, every client"
            " appears as the ingress controller, and may be refused."
        )


def _one_of(choices: Choices, subject: str, offered: list[Manifest], reason: str, yes: bool) -> str:
    """Returns the name of the only candidate, or of the user's choice. The first is suggested."""
    chosen, *others = names = list(map(name_of, offered))
    if others and yes:
        reason = f"by --yes, in place of {', '.join(others)}"
    elif others:
        chosen, reason = _ask_for_one(subject.lower(), names), "as you chose"
    choices.reasons[subject] = f"{chosen}, {reason}"
    return chosen


def _ask_for_one(subject: str, names: list[str]) -> str:
    if not sys.stdin.isatty():
        raise BadInput(
            f"the {subject} could be {' or '.join(names)}, and there is no terminal to ask on."
            f" Add --yes to take {names[0]}; you can change it in the stack file before you deploy"
        )
    question = f"Which {subject}: {', '.join(names)}? Enter takes {names[0]}."
    while (answer := ask(question) or names[0]) not in names:
        progress("That is none of them.")
    return answer


def _ask_for_host() -> str | None:
    while answer := ask("Which host name should Paperclip have? Enter gives it none."):
        try:
            return checked_host(answer)
        except BadInput as error:
            progress(str(error).removeprefix("--host: ").capitalize() + ".")
    return None
