"""Says what a change to Kubernetes objects will do, with no engine and no cluster.

`plan` predicts the `Step`s that Pulumi will take. `review` works out the effects of steps, whether
they come from `plan` or from a real preview, and returns a `Report`. `FORMATS` print one.
"""

from ..project.resources import PulumiResource as Declared
from .acceptance import accepted_in, read_token
from .formats import FORMATS
from .impact import Effect, Impact
from .planning import plan
from .report import Change, Report
from .reviewing import review
from .steps import Action, Step

__all__ = [
    "FORMATS",
    "Action",
    "Change",
    "Declared",
    "Effect",
    "Impact",
    "Report",
    "Step",
    "accepted_in",
    "plan",
    "read_token",
    "review",
]
