"""New flakes and newly broken tests. What is known is remembered, told or not, so nothing is told twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from flakeboard.domain.alerts.alert import LONGEST_SUMMARY, Alert, Topic, clipped, named
from flakeboard.domain.alerts.backfill import FRESH, Pass
from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.findings import Assessment, Standing, Verdict
from flakeboard.domain.owners.cases import Owners, owners_among
from flakeboard.domain.records import Occurrence

STALE_FAILURE = timedelta(days=7)  # a verdict that rests on nothing later was found, and did not happen
# A flake's streaks of failures come and go. It has broken anew only after this long in between.
CALM = timedelta(days=1)

Known = Mapping[int, datetime]  # by test id: its latest failure when the verdict was noted


@dataclass(frozen=True, slots=True)
class VerdictNews:
    survey: CaseContext
    this_pass: Pass
    owners: Owners
    known_flaky: Known
    known_broken: Known
    message_of: Callable[[Occurrence], str | None]

    def to_remember(self, verdict: Verdict) -> dict[int, datetime]:
        latest = {test: said.last_failed_at or self.survey.now for test, said in self._with(verdict)}
        if verdict is Verdict.FLAKY:
            return {test: at for test, at in latest.items() if test not in self.known_flaky}
        return {test: at for test, at in latest.items() if at != self.known_broken.get(test)}

    def new_flakes(self, cases: Sequence[Case]) -> Iterator[Alert]:
        """One for each case. A test that joins a known flake's case is news only to another owner."""
        for case in (each for each in cases if each.stage is not Stage.CLOSED):
            members = [member for member in case.members if member.finding.kind.about_failures]
            # Flaky in another way, since the fix for an earlier case.
            afresh = case.opened_at == self.survey.now and any(member.other_signatures for member in members)
            known = [] if afresh else [member.test for member in members if member.test in self.known_flaky]
            new = [m.test for m in members if m.test not in known and self._has_just(m.test, Verdict.FLAKY)]
            unaware = set(owners_among(new, self.owners)) - set(owners_among(known, self.owners))
            if new and (unaware or not known):
                yield self._alert(Topic.FLAKY, new, case.id)

    def newly_broken(self, cases: Sequence[Case]) -> Iterator[Alert]:
        """One for the tests that one commit broke for the same owners."""
        groups = defaultdict(list)
        for test, said in self._with(Verdict.BROKEN):
            if self._is_another_breakage(test, said) and self._has_just(test, Verdict.BROKEN):
                groups[said.breakage and said.breakage.first_bad, self.owners.get(test)].append(test)
        for tests in groups.values():
            holders = (c.id for c in cases if c.stage is not Stage.CLOSED and set(tests) <= set(c.tests))
            yield self._alert(Topic.BROKEN, tests, next(holders, None))

    def _with(self, verdict: Verdict) -> Iterator[tuple[int, Assessment]]:
        assessed = sorted(self.survey.analysis.assessments.items())
        return ((test, said) for test, said in assessed if said.verdict is verdict)

    def _is_another_breakage(self, test: int, said: Assessment) -> bool:
        if test not in self.known_broken:
            return True
        calm = CALM if test in self.known_flaky else timedelta(0)
        return said.breakage is not None and said.breakage.since > self.known_broken[test] + calm

    def _has_just(self, test: int, verdict: Verdict) -> bool:
        said = self.survey.assessment(test)
        if said.verdict is not verdict or said.last_failed_at is None:
            return False
        live = self.this_pass.live
        longest = FRESH if self.this_pass.rereads_history else STALE_FAILURE
        if self.survey.now - said.last_failed_at > longest:
            return any(failure.upload in live for failure in said.failures)
        return bool(live) and any(each.upload.id in live for each in self.survey.executions(test))

    def _alert(self, topic: Topic, tests: Sequence[int], case: int | None) -> Alert:
        first = named((test, self.survey.history.names[test]) for test in tests)
        summary = clipped(self._story(tests[0]), LONGEST_SUMMARY)
        owners = owners_among(tests, self.owners)
        return Alert(topic, self.survey.now, first[0].name, summary, first, len(tests), owners, case)

    def _story(self, test: int) -> str:
        """The verdict's reason, the best clue, and how the test last failed."""
        said = self.survey.assessment(test)
        sentences = [said.reason, *(f"Clue: {clue.summary}" for clue in said.clues[:1])]
        telling = [each for each in said.failures if each.standing is not Standing.OUTAGE]
        if telling and (
            message := self.message_of(Occurrence(telling[-1].upload, telling[-1].signature, test))
        ):
            sentences.append(f"Latest failure: {message}")
        return " ".join(sentences)
