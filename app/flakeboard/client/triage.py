"""Reads and changes a project's tests, cases and quarantines. Answers stay as the API gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flakeboard.client.api import Client
from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.names import TestName
from flakeboard.probe.reporting.transport import RefusedError, UnreachableError

Json = dict[str, Any]
Query = Mapping[str, str | Sequence[str]]

_LONGEST_PAGE = 1000
_CANDIDATES_SHOWN = 10


class AmbiguousTestError(InvalidError):
    def __init__(self, wanted: str, candidates: list[Json]) -> None:
        super().__init__(f"{wanted!r} names several tests. Give more of the name, or the id.")
        self.candidates = candidates[:_CANDIDATES_SHOWN]
        self.more = len(candidates) > _CANDIDATES_SHOWN


def names_of(test: Json) -> TestName:
    return TestName(test.get("suite", ""), test["classname"], test["name"], test.get("file"))


@dataclass(frozen=True)
class Triage:
    client: Client

    def send(self, method: str, path: str, body: object = None, query: Query | None = None) -> Json:
        answer = self.client.request(method, path, body, query)
        if not isinstance(answer, dict):
            raise UnreachableError(f"{self.client.destination.url} did not answer as Flakeboard does.")
        return answer

    def items(self, path: str, query: Query | None = None, most: int | None = None) -> list[Json]:
        """Follows the pages of a list."""
        found: list[Json] = []
        paging = {"limit": str(min(most or _LONGEST_PAGE, _LONGEST_PAGE))}
        while True:
            page = self.send("GET", path, query={**(query or {}), **paging})
            found += page["items"]
            if not page["next"] or (most and len(found) >= most):
                return found[:most]
            paging["cursor"] = page["next"]

    def find_test(self, wanted: str) -> Json:
        """By id, or by any part of its name. A whole name beats the longer names that contain it."""
        wanted = wanted.strip()
        if wanted.isascii() and wanted.isdecimal():
            return self.send("GET", f"/tests/{wanted}")
        found = self.items("/tests", {"q": wanted, "sort": "impact"}, _LONGEST_PAGE) if wanted else []
        whole = [test for test in found if names_of(test).as_typed == wanted]
        found = whole or [test for test in found if _ends_in(test, wanted)] or found
        if not found:
            raise NotFoundError(
                f"The project {self.client.destination.project} has no test like {wanted!r}. "
                "Give a part of its name, or another --project."
            )
        if len(found) > 1:
            raise AmbiguousTestError(wanted, found)
        return found[0]

    def latest_failure(self, test: int) -> Json | None:
        return next(iter(self.items(f"/tests/{test}/failures", most=1)), None)

    def quarantine_of(self, test: int) -> Json | None:
        try:
            return self.send("GET", f"/tests/{test}/quarantine")
        except RefusedError as error:
            if error.status == 404:
                return None
            raise

    def link(self, path: str) -> str:
        return self.client.link(f"/projects/{self.client.destination.project}{path}")


def _ends_in(test: Json, wanted: str) -> bool:
    dotted = f".{test['classname']}.{test['name']}"
    return dotted.endswith(f".{wanted}") or names_of(test).as_typed.endswith((f"::{wanted}", f"/{wanted}"))
