"""What an edit does, one concern a module. Of two equal effects, the earlier judge's leads."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.network.routes import ROUTES

from ..edits import Edit
from ..impact import Effect
from ..steps import PROVIDER
from . import (
    anchors,
    backups,
    configuration,
    keys,
    network_policies,
    owners,
    pools,
    pulumi_options,
    refusals,
    rollouts,
    routes,
    services,
    state,
    storage,
    stores,
    trust,
)

Judge = Callable[[Edit], Iterable[Effect]]

_EVERY_KIND = ()
_CONFIGURATION = (kinds.CONFIG_MAP, kinds.SECRET, kinds.EXTERNAL_SECRET)
_JUDGES: list[tuple[Collection[str], Judge]] = [
    ([kinds.CLAIM], storage.claim),
    (storage.HOLDERS, storage.holder),
    ([kinds.STATEFUL_SET], storage.claim_templates),
    ([kinds.EXTERNAL_SECRET], keys.lasting_keys),
    (_EVERY_KIND, owners.collected),
    (stores.KINDS, stores.repointed),
    (kinds.POD_MAKERS, anchors.postgres_version),
    (kinds.POD_MAKERS, state.state_stays),
    (kinds.POD_MAKERS, anchors.variables),
    ([kinds.CRON_JOB], backups.restore_points),
    (kinds.POD_MAKERS, refusals.selector),
    ([kinds.DEPLOYMENT], refusals.strategy),
    (_EVERY_KIND, refusals.fixed_fields),
    ([kinds.SERVICE], services.exposure),
    ([kinds.SERVICE], services.downtime),
    (ROUTES, routes.hosts),
    (routes.MIDDLEWARES, routes.middleware),
    (network_policies.KINDS, network_policies.loosened),
    ([kinds.CONFIG_MAP], trust.config_map),
    (kinds.POD_MAKERS, trust.workload),
    ([kinds.NAMESPACE], trust.pod_security),
    ([kinds.IP_POOL], pools.narrowed_pool),
    ([kinds.L2_POLICY], pools.announcements),
    (kinds.POD_MAKERS, rollouts.pods),
    (kinds.POD_MAKERS, rollouts.migrations),
    (_CONFIGURATION, configuration.reach),
    ([*_CONFIGURATION, kinds.SERVICE_ACCOUNT], configuration.still_needed),
    ([PROVIDER], pulumi_options.cluster),
    (_EVERY_KIND, pulumi_options.protection),
]
DATA_JUDGES: Collection[Judge] = (
    keys.lasting_keys,
    owners.collected,
    anchors.postgres_version,
    state.state_stays,
    anchors.variables,
    backups.restore_points,
)
"""What these cannot rule out counts as a loss."""


@cache
def judges_of(kind: str) -> list[Judge]:
    return [judge for judged, judge in _JUDGES if not judged or kind in judged]
