"""The routes of one project, as the commands use them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from flakeboard.probe.reporting.config import Destination
from flakeboard.probe.reporting.transport import ANSWER_SECONDS, ServerError, UnreachableError, exchange
from flakeboard.wire.quarantines import JudgedFailure, Judgement
from flakeboard.wire.uploads import AttemptCounts, NewFinding, NewFindings, UploadReceipt

# Findings wait for analysis. They are a courtesy, for which no job should be held up long.
FINDINGS_SECONDS = 10.0
# A job's result hangs on this answer, and running the job again would take longer.
GATE_SECONDS = 60.0

_Shape = TypeVar("_Shape", UploadReceipt, AttemptCounts, NewFinding, Judgement, JudgedFailure)


@dataclass(frozen=True)
class Client:
    destination: Destination

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, str] | None = None,
        timeout: float = ANSWER_SECONDS,
    ) -> Any:
        """JSON in and out, at a path under the project such as `/tests`. Raises `ServerError`."""
        content = None if body is None else json.dumps(body).encode()
        route = f"/api/v1/projects/{self.destination.project}{path}"
        return exchange(self.destination, method, route, query, content, timeout=timeout)

    def new_findings(self, since_upload: int) -> NewFindings | None:
        """None if the server does not say in time."""
        query = {"since_upload": str(since_upload)}
        try:
            answer = self.request("GET", "/findings/new", query=query, timeout=FINDINGS_SECONDS)
            return NewFindings([_shaped(NewFinding, item) for item in answer["items"]], answer["total"])
        except (ServerError, KeyError, TypeError):
            return None

    def judgement(self, upload: int, gate: bool, seconds: float) -> Judgement:
        """Raises `ServerError`, also for an answer that is not a judgement: nothing is excused on a guess."""
        answer = self.request(
            "POST", f"/uploads/{upload}/judgement", {}, {"gate": str(gate).lower()}, seconds
        )
        try:
            if any(field.name not in answer for field in fields(Judgement)):
                raise KeyError
            failures = [_shaped(JudgedFailure, item) for item in answer["failures"]]
            introduced = [_shaped(NewFinding, item) for item in answer["introduced"]]
            return _shaped(Judgement, {**answer, "failures": failures, "introduced": introduced})
        except (KeyError, TypeError, AttributeError):
            raise UnreachableError(
                f"{self.destination.url} answered, but not with a judgement.", 200
            ) from None

    def link(self, page: str) -> str:
        return self.destination.url + page


def receipt_from(answer: Mapping[str, Any]) -> UploadReceipt:
    return _shaped(UploadReceipt, {**answer, "attempts": _shaped(AttemptCounts, answer["attempts"])})


def _shaped(shape: type[_Shape], answer: Mapping[str, Any]) -> _Shape:
    """Leaves out the fields that a newer server has added."""
    known: dict[str, Any] = {field.name: answer.get(field.name) for field in fields(shape)}
    return shape(**known)
