"""Loads the history that the gate needs to judge an upload, reading as few packs as it can."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from flakeboard.domain.analysis.result import Overview
from flakeboard.domain.analysis.verdicts.streaks import StreakOdds
from flakeboard.domain.findings import Assessment, Standing
from flakeboard.domain.history import Attempts, Upload
from flakeboard.domain.pull_requests import is_later_run
from flakeboard.domain.quarantine.excusing import Streak, odds_of_retries
from flakeboard.domain.quarantine.this_change import (
    ThisChange,
    count_runs,
    is_merged,
    is_rerun,
    kind_of_change,
)
from flakeboard.domain.quarantine.upload_outcomes import (
    Place,
    UploadOutcome,
    failed_tests,
    last_to_run,
    left_out,
    never_reached,
    outcomes_in,
)
from flakeboard.domain.renames.joins import Joins
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.results import cached, pull_requests, uploads
from flakeboard.store.triage import quarantines

MOST_UPLOADS = 400  # ten runs of forty shards
RETRIES_WEIGHED = 20  # runs
SHARDS_COMPARED = 30
GREEN_COMPARED = 5
_PACKS_AT_ONCE = 10


@dataclass(frozen=True, slots=True)
class GateHistory:
    tx: Transaction
    project_id: int
    upload: Upload
    joins: Joins
    overview: Overview
    with_hindsight: bool = False  # the change's later uploads count too
    shared_packs: dict[int, tuple[Upload, Attempts]] | None = (
        None  # shared between the uploads that are judged
    )

    def attempts(self) -> Attempts:
        return next(self._packs([self.upload.id]))[1]

    def is_merged(self, upload: Upload) -> bool:
        return is_merged(upload.origin, self.overview.default_branch)

    def this_change(
        self, latest: Mapping[Place, UploadOutcome], assessed: Mapping[int, Assessment]
    ) -> dict[Place, ThisChange]:
        here, default_branch = self.upload, self.overview.default_branch
        kind = kind_of_change(here.origin, default_branch)
        others = quarantines.uploads_of_change(self.tx, self.project_id, here, default_branch) if kind else []
        own = frozenset([here.id, *others])
        so_far: dict[Place, list[UploadOutcome]] = defaultdict(list)
        in_all_variants: Counter[int] = Counter()
        passes: dict[Place, list[Upload]] = defaultdict(list)  # in other runs of the same code
        for upload, attempts in self._packs(
            [here.id, *[each for each in others if each != here.id][:MOST_UPLOADS]]
        ):
            for place, outcome in outcomes_in(upload, attempts, assessed).items():
                in_all_variants[place[0]] += len(outcome.tries)
                if (upload.id <= here.id or self.with_hindsight) and upload.origin.env is here.origin.env:
                    so_far[place].append(outcome)
                    if not outcome.red and is_rerun(upload, here):
                        passes[place].append(upload)
        has_runs = partial(pull_requests.has_runs_on, self.tx, self.project_id, default_branch)
        has_history = kind is not None and has_runs()
        in_new_variant = has_history and not has_runs(here.origin.variant)
        failed_merged = self._failed_on_merged_code(assessed, own) if kind else assessed.keys()
        return {
            (test, variant): ThisChange(
                own,
                *count_runs(outcome, so_far[test, variant]),
                in_all_variants[test],
                kind,
                default_branch if has_history else None,
                in_new_variant=in_new_variant,
                failed_when_merged=test in failed_merged,
                passed_on_same_code=bool(passes[test, variant]),
                passed_on_rerun=any(is_later_run(each, here) for each in passes[test, variant]),
            )
            for (test, variant), outcome in latest.items()
        }

    def _failed_on_merged_code(self, assessed: Mapping[int, Assessment], own: frozenset[int]) -> set[int]:
        failed_in = {test: {f.upload for f in its.failures} - own for test, its in assessed.items()}
        stored = uploads.get_uploads(self.tx, set().union(*failed_in.values()))
        merged = {each for each, its in stored.items() if self.is_merged(its.upload)}
        return {test for test, its in failed_in.items() if its & merged}

    def streaks(self, latest: Mapping[Place, UploadOutcome], any_failure: set[int]) -> dict[Place, Streak]:
        """An earlier failure adds to a streak if it is of the same kind, or the test is in `any_failure`."""
        found = {place: [outcome] for place, outcome in latest.items()}
        unended = set(found)
        outages = {outage.upload for outage in self.overview.outages}
        ids = (
            quarantines.earlier_on_branch(self.tx, self.project_id, self.upload, MOST_UPLOADS)
            if found
            else []
        )
        for upload, attempts in self._packs([each for each in ids if each not in outages]):
            for place, outcome in outcomes_in(upload, attempts, {test for test, _ in unended}).items():
                if place not in unended:
                    continue
                if outcome.passed:
                    unended.remove(place)
                elif place[0] in any_failure or set(outcome.signatures) & set(latest[place].signatures):
                    found[place].append(outcome)
            if not unended:
                break
        unmerged = not self.is_merged(self.upload)
        return {place: Streak(tuple(its), unmerged and place in unended) for place, its in found.items()}

    def retries(self, test: int, assessment: Assessment, streak: Streak) -> StreakOdds | None:
        if streak.attempts == streak.tries:
            return None
        began = streak.outcomes[-1].upload
        counted = {
            f.upload for f in assessment.failures if f.standing is Standing.COUNTED and f.upload < began
        }
        packs = self._packs(sorted(counted)[-RETRIES_WEIGHED:])
        return odds_of_retries([each for pack in packs for each in outcomes_in(*pack, [test]).values()])

    def tests_never_reached(self) -> int:
        attempts = self.attempts()
        if not (failed := failed_tests(attempts)):
            return 0
        ids = quarantines.earlier_of_shard(self.tx, self.project_id, self.upload, SHARDS_COMPARED)
        green = (each for _, each in self._packs(ids) if not failed_tests(each) and failed[0] in each.test)
        restored = cached.load_cached(self.tx, [self.upload.id], self.joins).get(self.upload.id)
        if missing := left_out(
            attempts, list(islice(green, GREEN_COMPARED)), () if restored is None else restored.tolist()
        ):
            return missing
        if restored is not None or (last := last_to_run(attempts)) is None:
            return 0
        counts = (never_reached(attempts, last, earlier) for _, earlier in self._packs(ids))
        return next((count for count in counts if count is not None), 0)

    def _packs(self, upload_ids: Sequence[int]) -> Iterator[tuple[Upload, Attempts]]:
        for batch in batches(upload_ids, _PACKS_AT_ONCE):
            found = {} if self.shared_packs is None else self.shared_packs
            missing = [each for each in batch if each not in found]
            stored = uploads.get_uploads(self.tx, missing)
            packs = uploads.load_attempts(self.tx, missing)
            found.update((each, (stored[each].upload, self.joins.apply(pack))) for each, pack in packs)
            yield from (found[each] for each in batch if each in found)
