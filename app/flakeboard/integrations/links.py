"""The pages that messages lead to."""

from dataclasses import dataclass
from urllib.parse import urlencode

from flakeboard.domain.alerts.alert import Alert, Topic


@dataclass(frozen=True, slots=True)
class Links:
    site: str
    project: str

    def board(self, owners: tuple[str, ...] = ()) -> str:
        return self._page("board" + (f"?{urlencode({'owner': owners[0]})}" if len(owners) == 1 else ""))

    def case(self, case: int) -> str:
        return self._page(f"cases/{case}")

    def test(self, test: int) -> str:
        return self._page(f"tests/{test}")

    def alert(self, alert: Alert) -> str:
        if alert.topic is Topic.EXPIRING:
            return self._page("quarantine")
        if alert.case is not None:
            return self.case(alert.case)
        return self.test(alert.tests[0].id) if alert.test_count == 1 else self._page("tests?verdict=broken")

    def _page(self, path: str) -> str:
        return f"{self.site}/projects/{self.project}/{path}"
