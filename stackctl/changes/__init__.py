"""What a change to Kubernetes objects will do. It imports no Pulumi, and reaches no cluster.

`plan` foretells the `Step`s that Pulumi will take. `review` judges steps, wherever they come from,
and gives a `Report`, which `FORMATS` print.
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
