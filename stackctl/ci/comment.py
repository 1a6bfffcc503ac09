"""Posts the review as one comment on a pull request, and edits that comment on later runs.

The pull request's own code wrote the review, so GitHub is asked which pull request it is for.
"""

import re
from typing import Any

from ..changes.formats.markdown import COMMENT_LIMIT
from .api import Repository
from .formats import as_markdown
from .reviews import Reviews

_MARKER = re.compile(r"<!-- stackctl review, run (\d+) -->")
_NO_REVIEWS = "## Not reviewed: the run left no report that can be read.\n\n"


def post_comment(
    repository: Repository, run: dict[str, Any], reviews: Reviews | None, author: str
) -> str:
    """Comments for the workflow run that made the reviews, and returns what it did."""
    number = _pull_request_of(repository, run, reviews)
    if number is None:
        return "No comment: no open pull request is at this commit alone."
    body = {"body": _body(run, reviews)}
    for comment in repository.each(f"issues/{number}/comments"):
        marker = _MARKER.match(comment["body"])
        if not marker or (comment["user"] or {}).get("login") != author:
            continue
        if int(marker[1]) > run["id"]:
            return f"No comment: #{number} already has that of a later run."
        repository.request("PATCH", f"issues/comments/{comment['id']}", json=body)
        return f"Edited the comment on #{number}."
    repository.request("POST", f"issues/{number}/comments", json=body)
    return f"Commented on #{number}."


def _pull_request_of(
    repository: Repository, run: dict[str, Any], reviews: Reviews | None
) -> int | None:
    """Finds the run's pull request by branch and commit, since a fork's run does not list it."""
    if not (source := run["head_repository"]):
        return None
    head = f"{source['owner']['login']}:{run['head_branch']}"
    found = [
        pull
        for pull in repository.each("pulls", state="open", head=head)
        if pull["head"]["sha"] == run["head_sha"]
        and (pull["head"]["repo"] or {}).get("id") == source["id"]
    ]
    if len(found) > 1 and reviews:  # One branch can have pull requests into several others.
        found = [pull for pull in found if reviews.base == f"origin/{pull['base']['ref']}"]
    return int(found[0]["number"]) if len(found) == 1 else None


def _body(run: dict[str, Any], reviews: Reviews | None) -> str:
    marker = f"<!-- stackctl review, run {run['id']} -->\n"
    footer = f"For {run['head_sha']}, as its own code reported in [this run]({run['html_url']}).\n"
    room = COMMENT_LIMIT - len(f"{marker}{footer}".encode())
    return f"{marker}{as_markdown(reviews.stacks, room) if reviews else _NO_REVIEWS}{footer}"
