"""Writes the text of a new stack file.

`pulumi config set` rewrites the file. It drops blank lines, and can move a comment that ends a
mapping, so every comment here stands above a key.
"""

import json
import re

from agent_stack.components.default_images import DEFAULT_IMAGES

from ..project.layout import SCHEMA
from .choices import Choices

_ADDON_NOTES = {
    "External Secrets": "The cluster has External Secrets, so keys may also come from secretStore.",
    "Cilium": "The cluster has Cilium, so ipPool and service.address can give a fixed address.",
}
_PLAIN = re.compile(r"[a-z][-.a-z0-9]*")
_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")
_KEYS = """\
    # Strangers cannot create accounts. `stackctl bootstrap-admin` makes the first one.
    signUp: closed
    # Signs logins. This key and those below were generated, and Pulumi keeps them encrypted.
    authSecret: {}
    # Encrypts the secrets that Paperclip stores. It can never be changed.
    masterKey: {}
    # The database takes its passwords at its first start, so do not edit them.
    # `stackctl database rotate-password` gives it a new one.
    database:
      password: {}
      adminPassword: {}
  agent-stack:backup:
    # Daily backups, and one before each upgrade, are kept on a claim in this cluster.
    # They do not survive the loss of the cluster. For that, use a bucket: see docs/backups.md.
    volume:
      size: 20Gi
    # Encrypts the backups. Nothing can be restored without it, so do not edit it.
    password: {}
"""


def stack_text(choices: Choices) -> str:
    """Returns the file, with `{}` in the place of each key that is still to be generated."""
    lines = [
        f"# yaml-language-server: $schema={SCHEMA}",
        "# `stackctl schema --format markdown` lists every setting.",
        *(f"# {_ADDON_NOTES[name]}" for name in choices.addons),
        "config:",
        "  agent-stack:cluster:",
        f"    context: {_scalar(choices.context)}",
    ]
    if choices.storage_class:
        lines += [
            "    # Choose it before the first deploy: another class means new, empty volumes.",
            f"    storageClass: {_scalar(choices.storage_class)}",
        ]
    lines += _routing(choices)
    lines += [
        "  agent-stack:paperclip:",
        "    # Renovate proposes new releases here. `stackctl rollback` undoes an upgrade.",
        f"    image: {DEFAULT_IMAGES['paperclip']}",
    ]
    if choices.host:
        lines += ["    route:", f"      host: {_scalar(choices.host)}"]
    else:
        lines += ["    # To give it a host name, add: route: {host: desk.example.com}"]
    proxies = ", ".join(["loopback", *map(json.dumps, choices.pod_network)])
    lines += [
        "    # Whose X-Forwarded headers to believe. It must cover the ingress controller's pods.",
        f"    trustProxy: [{proxies}]",
    ]
    return "\n".join([*lines, _KEYS])


def _routing(choices: Choices) -> list[str]:
    ingress = []
    if choices.ingress_class:
        ingress += [f"className: {_scalar(choices.ingress_class)}"]
    if choices.issuer:
        ingress += ["annotations:", f"  cert-manager.io/cluster-issuer: {_scalar(choices.issuer)}"]
    lines = ["agent-stack:routing:", "  ingress:", *(f"    {it}" for it in ingress)] * bool(ingress)
    if choices.host and not choices.issuer:
        lines[:0] = [
            "# The certificate is in the Secret paperclip-tls. To have cert-manager make it,",
            "# set routing.ingress.annotations to {cert-manager.io/cluster-issuer: NAME}.",
        ]
    return [f"  {line}" for line in lines]


def _scalar(text: str) -> str:
    """Returns the text in a form that YAML reads back as this very text."""
    if _PLAIN.fullmatch(text) and text not in _NOT_TEXT:
        return text
    return json.dumps(text, ensure_ascii=False)
