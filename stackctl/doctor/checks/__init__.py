"""The doctor's checks, one topic in each module. Each is a pure function of the snapshot."""

from typing import Any

from ..findings import Check
from . import (
    agent_runs,
    backup,
    crash_loop,
    database_not_ready,
    drift,
    events,
    evicted,
    external_secrets_version,
    grace_period_expired,
    hermes,
    ingress,
    interrupted_deploy,
    lb_ip_unassigned,
    litellm,
    missing_secret,
    multi_attach,
    no_endpoints,
    not_deployed,
    oom_killed,
    outdated_pod,
    pod_not_started,
    prerequisites,
    restore_unfinished,
    rotated_secret,
    secret_not_synced,
    traefik,
    volume,
)

PREREQUISITES = (
    *prerequisites.CHECKS,
    external_secrets_version.CHECK,
    *ingress.CHECKS,
    traefik.CHECK,
)
BEFORE_A_DEPLOY = (interrupted_deploy.CHECK, *PREREQUISITES, missing_secret.CHECK)
CHECKS: tuple[Check[Any], ...] = (
    interrupted_deploy.CHECK,
    *PREREQUISITES,
    not_deployed.CHECK,
    restore_unfinished.CHECK,
    secret_not_synced.CHECK,
    rotated_secret.CHECK,
    missing_secret.CHECK,
    *volume.CHECKS,
    multi_attach.CHECK,
    outdated_pod.CHECK,
    pod_not_started.CHECK,
    *oom_killed.CHECKS,
    evicted.CHECK,
    grace_period_expired.CHECK,
    database_not_ready.CHECK,
    crash_loop.CHECK,
    *litellm.CHECKS,
    lb_ip_unassigned.CHECK,
    no_endpoints.CHECK,
    agent_runs.CHECK,
    *hermes.CHECKS,
    backup.CHECK,
    drift.CHECK,
    events.CHECK,
)
