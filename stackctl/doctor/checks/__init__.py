"""The doctor's checks, one topic in each module. Each is a pure function of the snapshot.

A module has one `CHECK`, or several `CHECKS`. Equal findings are reported in the order given here.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from ..check import Check


def _checks_in(*names: str) -> Iterator[Check[Any]]:
    for module in (import_module(f".{name}", __name__) for name in names):
        yield from getattr(module, "CHECKS", None) or [module.CHECK]


_FIRST = ("interrupted_deploy", "prerequisites", "external_secrets_version", "ingress", "traefik")
BEFORE_A_DEPLOY = list(_checks_in(*_FIRST, "missing_secret"))
CHECKS = [
    *_checks_in(*_FIRST, "not_deployed", "restore_unfinished"),
    *_checks_in("secret_not_synced", "rotated_secret", "missing_secret"),
    *_checks_in("volume", "multi_attach", "outdated_pod", "pod_not_started"),
    *_checks_in("oom_killed", "evicted", "grace_period_expired", "database_not_ready"),
    *_checks_in("crash_loop", "litellm", "lb_ip_unassigned", "no_endpoints"),
    *_checks_in("sign_up", "agent_runs", "hermes", "backup", "drift", "events"),
]
