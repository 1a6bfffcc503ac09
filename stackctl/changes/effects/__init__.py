"""The analyses that work out what an edit does, with one module for each concern.

An analysis is a function from an `Edit` to its `Effect`s. When two effects are equally severe, the
one whose analysis is listed first here is reported first.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.network.routes import ROUTES

from ..edits import Edit
from ..impact import Effect
from ..steps import PROVIDER
from . import (
    backups,
    commands,
    configuration,
    data_settings,
    kind_facts,
    network_policies,
    opaque,
    pools,
    pulumi_options,
    refusals,
    rollouts,
    routes,
    secret_keys,
    services,
    state,
    storage,
    stores,
    trust,
)

Analysis = Callable[[Edit], Iterable[Effect]]

_EVERY_KIND = ()
_CONFIGURATION = (kinds.CONFIG_MAP, kinds.SECRET, kinds.EXTERNAL_SECRET)
_ANALYSES: list[tuple[Collection[str], Analysis]] = [
    ([kinds.CLAIM], storage.claim),
    ([kinds.CLAIM], storage.binding),
    (["PersistentVolume"], storage.persistent_volume),
    (_EVERY_KIND, kind_facts.removal),
    (_EVERY_KIND, kind_facts.data_fields),
    (_EVERY_KIND, opaque.storage_settings),
    ([kinds.STATEFUL_SET], storage.claim_templates),
    ([kinds.EXTERNAL_SECRET], secret_keys.lost_keys),
    ([kinds.SECRET], secret_keys.written_once),
    (_EVERY_KIND, storage.garbage_collection),
    (stores.KINDS, stores.new_source),
    (kinds.POD_MAKERS, data_settings.postgres_version),
    (kinds.POD_MAKERS, data_settings.other_database_version),
    (kinds.POD_MAKERS, rollouts.downgrade),
    (kinds.POD_MAKERS, state.lost_state),
    (kinds.POD_MAKERS, data_settings.variables),
    (kinds.POD_MAKERS, commands.deleting),
    ([kinds.CRON_JOB], backups.restore_points),
    (kinds.POD_MAKERS, refusals.selector),
    ([kinds.DEPLOYMENT], refusals.strategy),
    (_EVERY_KIND, refusals.immutable_fields),
    ([kinds.SERVICE], services.opened),
    ([kinds.SERVICE], services.interrupted),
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
    (_CONFIGURATION, configuration.propagation),
    ([*_CONFIGURATION, kinds.SERVICE_ACCOUNT], configuration.deleted_while_needed),
    ([PROVIDER], pulumi_options.other_cluster),
    (_EVERY_KIND, pulumi_options.protection),
]
DATA_LOSS_ANALYSES: Collection[Analysis] = (
    secret_keys.lost_keys,
    secret_keys.written_once,
    storage.persistent_volume,
    storage.claim_templates,
    storage.garbage_collection,
    stores.new_source,
    data_settings.postgres_version,
    state.lost_state,
    data_settings.variables,
    backups.restore_points,
)
"""If a value that is not known yet stops one of these, the change counts as a loss of data."""


@cache
def analyses_for(kind: str) -> list[Analysis]:
    """Returns the analyses that apply to a kind of object."""
    return [analysis for applies_to, analysis in _ANALYSES if not applies_to or kind in applies_to]
