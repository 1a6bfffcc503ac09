"""Asks a running Paperclip whether it has an admin, and whether strangers can sign up."""

import json
from typing import NamedTuple

from .cluster import Executed

# Paperclip publishes no setting for sign-up, so the probe tries it with a password that is too
# short. That makes no account, and the refusal shows whether sign-up was refused first.
_SCRIPT = """
const ask = (path, body) => new Promise((resolve, reject) => {
  const headers = { Host: "localhost", "Content-Type": "application/json" };
  const method = body ? "POST" : "GET";
  const options = { host: "127.0.0.1", port: process.env.PORT, path, method, headers };
  require("node:http").request(options, (reply) => {
    const read = require("node:stream/consumers").json(reply);
    read.then((fields) => resolve({ ...fields, http: reply.statusCode }), reject);
  }).on("error", reject).end(JSON.stringify(body));
});
const nobody = { name: "stackctl", email: "probe@stackctl.invalid", password: "-" };
Promise.all([ask("/api/health"), ask("/api/auth/sign-up/email", nobody)]).then(([health, signUp]) =>
  console.log(JSON.stringify({
    bootstrap: health.bootstrapStatus,
    refusal: signUp.http === 429 ? "RATE_LIMITED" : signUp.code,
    disabled: process.env.PAPERCLIP_AUTH_DISABLE_SIGN_UP === "true",
  })));
"""
PROBE = ("node", "-e", _SCRIPT)
"""The command to run in Paperclip's container. It changes nothing."""


class SignUpStatus(NamedTuple):
    """What a running Paperclip says about who can get in."""

    has_admin: bool
    is_open: bool


def read_probe(done: Executed) -> SignUpStatus | None:
    """Returns what the probe found, or None if the server gave no answer that is known."""
    try:
        said = json.loads(done.stdout)
        has_admin = {"ready": True, "bootstrap_pending": False}[said["bootstrap"]]
        is_open = {
            "PASSWORD_TOO_SHORT": True,
            "EMAIL_PASSWORD_SIGN_UP_DISABLED": False,
            # After three tries in quick succession, the server's own variable has to decide.
            "RATE_LIMITED": not said["disabled"],
        }[said["refusal"]]
    except (ValueError, KeyError, TypeError):
        return None
    return SignUpStatus(has_admin, is_open)
