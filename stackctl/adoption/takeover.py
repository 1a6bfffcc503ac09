"""Carries out a plan. If it is interrupted, the next run sees which steps are done."""

from collections.abc import Callable
from functools import partial

from agent_stack.policies.kube import Manifest, ObjectName, kinds, metadata_of

from ..changes.impact import listing
from ..errors import Failure
from ..live.cluster import Cluster
from ..live.ownership import set_owners
from ..project.state import State
from ..terminal import progress
from .importing import import_file
from .ownership import MANAGER, handed_over
from .planning import Plan
from .pulumi_commands import Engine


def take_over(
    plan: Plan, cluster: Cluster, engine: Engine, state: State, deploy: Callable[[], None]
) -> None:
    """Imports the objects, hands their fields to Pulumi, deploys, and checks the data is intact."""
    survey = plan.survey
    for secret in plan.made_immutable:
        progress(f"Making {secret} immutable")
        cluster.patch(survey.live[secret], {"immutable": True})
    if state.pending:
        engine.forget_pending(state)
    if plan.imported:
        engine.import_objects(import_file(survey, plan.imported))
        _check_import(plan, engine)
    for subject, manager in plan.handed_over.items():
        progress(f"Handing {subject} over")
        wanted = survey.declared[subject].inputs
        set_owners(cluster, wanted, partial(handed_over, wanted=wanted, manager=manager))
    deploy()
    if changed := [it for it in _holding_data(plan) if not _is_intact(cluster, survey.live[it])]:
        raise Failure(f"the deploy is done, but {listing(changed)} did not stay the same")


def _check_import(plan: Plan, engine: Engine) -> None:
    """Raises if Pulumi ignored the import file's outputs, which an older one does silently."""
    recorded = engine.state().objects
    if any(it not in recorded or recorded[it].field_manager != MANAGER for it in plan.imported):
        raise Failure(
            "this Pulumi did not import the objects as they were given, so do not run `up`."
            " Upgrade it, run `pulumi state delete --all --force`, and run this again"
        )


def _holding_data(plan: Plan) -> list[ObjectName]:
    claims = (it for it in plan.survey.live if it.kind == kinds.CLAIM)
    secrets = (it for it, obj in plan.survey.live.items() if obj.get("immutable"))
    return [*claims, *secrets, *plan.made_immutable]


def _is_intact(cluster: Cluster, before: Manifest) -> bool:
    after = cluster.live(before) or {}
    is_same = metadata_of(after).get("uid") == metadata_of(before)["uid"]
    return is_same and after.get("data") == before.get("data")
