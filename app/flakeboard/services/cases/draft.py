"""The changes that one transaction makes to cases, before they are saved."""

from dataclasses import dataclass, field

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.change import Change
from flakeboard.domain.projects import Project
from flakeboard.services.alerts.raising import announce_edits
from flakeboard.store import cases
from flakeboard.store.database import Transaction


@dataclass(slots=True)
class Draft:
    tx: Transaction
    project: Project
    stored: dict[int, Case]
    changes: dict[int, Change] = field(default_factory=dict)

    def get(self, case_id: int) -> Case:
        if case_id not in self.stored:
            self.stored[case_id] = cases.get_case(self.tx, self.project.id, case_id)
        return self.changes[case_id].case if case_id in self.changes else self.stored[case_id]

    def add(self, *changes: Change) -> None:
        for change in changes:
            earlier = self.changes.get(change.case.id)
            self.changes[change.case.id] = earlier.then(change) if earlier else change

    def save(self) -> None:
        cases.save_changes(self.tx, self.project.id, list(self.changes.values()), self.stored)
        announce_edits(self.tx, self.project, self.changes.values(), self.stored)
