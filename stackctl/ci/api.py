"""A small client for GitHub's REST API."""

import itertools
import os
from collections.abc import Iterator
from typing import Any

import httpx2

from ..errors import BadInput, Failure

PAGE_SIZE = 100
_REPLY_SECONDS = 30


class Repository:
    """The repository that the environment names.

    `GITHUB_API_URL` has no default, so the token goes only where the environment says.
    """

    def __init__(self) -> None:
        self._url = f"{_required('GITHUB_API_URL')}/repos/{_required('GITHUB_REPOSITORY')}"
        self._client = httpx2.Client(
            headers={
                b"Authorization": f"Bearer {_required('GITHUB_TOKEN')}".encode(),
                b"Accept": b"application/vnd.github+json",
            },
            timeout=_REPLY_SECONDS,
        )

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Returns the reply's JSON. Errors quote no reply or cause, which may repeat the token."""
        failed = f"{method} {self._url}/{path}"
        try:
            reply = self._client.request(method, f"{self._url}/{path}", **options)
            if not reply.is_success:
                hint = "; see the job's permissions" if reply.status_code in (403, 404) else ""
                raise Failure(f"{failed}: status {reply.status_code}{hint}")
            return reply.json()
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise Failure(f"{failed}: {type(error).__name__}") from None

    def each(self, path: str, *, under: str | None = None, **query: str) -> Iterator[Any]:
        """Yields the items of every page. `under` is the key of the list, if a page has one."""
        for page in itertools.count(1):
            reply = self.request("GET", path, params={**query, "per_page": PAGE_SIZE, "page": page})
            items = reply[under] if under else reply
            yield from items
            if len(items) < PAGE_SIZE:
                return


def _required(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise BadInput(f"{variable} is not set")
    return value
