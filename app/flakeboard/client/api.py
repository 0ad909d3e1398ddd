"""The routes of one project, as the commands use them."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flakeboard.client.answers import parse_answer
from flakeboard.probe.reporting.config import ServerConfig
from flakeboard.probe.reporting.transport import ServerError, UnreachableError, exchange
from flakeboard.wire.pull_requests import NewTests
from flakeboard.wire.quarantines import Judgement
from flakeboard.wire.uploads import NewFindings

# Findings wait for the analysis. They are optional, so no job should wait long for them.
FINDINGS_SECONDS = 10.0
# A job's result hangs on this answer, and running the job again would take longer.
GATE_SECONDS = 60.0


@dataclass(frozen=True)
class Client:
    destination: ServerConfig

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, str | Sequence[str]] | None = None,
        timeout: float = math.inf,
    ) -> Any:
        """JSON in and out, at a path under the project such as `/tests`. Raises `ServerError`."""
        content = None if body is None else json.dumps(body).encode()
        route = f"/api/v1/projects/{self.destination.project}{path}"
        return exchange(self.destination, method, route, query, content, timeout=timeout)

    def new_findings(self, since_upload: int) -> NewFindings | None:
        """None if the server does not say in time."""
        query = {"since_upload": str(since_upload), "complete": "false"}
        try:
            answer = self.request("GET", "/findings/new", query=query, timeout=FINDINGS_SECONDS)
            return parse_answer(NewFindings, answer)
        except (ServerError, ValueError):
            return None

    def judgement(self, upload: int, gate: bool, seconds: float) -> Judgement:
        """Raises `ServerError`, also for an answer that is not a judgement: nothing is excused on a guess."""
        answer = self.request(
            "POST", f"/uploads/{upload}/judgement", {}, {"gate": str(gate).lower()}, seconds
        )
        with suppress(ValueError):
            judged = parse_answer(Judgement, answer)
            if judged.upload == upload and 0 <= judged.excused <= judged.failed:
                return judged
        raise UnreachableError(f"{self.destination.url} answered, but not with a judgement.", 200)

    def new_tests(self, upload: int) -> NewTests:
        """Raises `ServerError`."""
        answer = self.request("GET", f"/uploads/{upload}/new-tests", timeout=GATE_SECONDS)
        try:
            return parse_answer(NewTests, answer)
        except ValueError:
            raise UnreachableError(f"{self.destination.url} answered, but not with tests.", 200) from None

    def link(self, page: str) -> str:
        return self.destination.url + page
