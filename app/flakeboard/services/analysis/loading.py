"""Loads the history that the analysis reads, and keeps it so that the next pass loads only what is new."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.analysis.cache import AnalysisCache
from flakeboard.domain.cases.case import Case
from flakeboard.domain.history import Attempts, History, LazyNames, Upload, distinct_ids
from flakeboard.domain.imported_variants import with_live_variants
from flakeboard.domain.names import TestName
from flakeboard.domain.projects import Project
from flakeboard.domain.renames.joins import Joins
from flakeboard.domain.window import Window, cap_window
from flakeboard.store import projects
from flakeboard.store.database import Database, Transaction
from flakeboard.store.results import cached, runs, tests, texts, uploads
from flakeboard.store.results.packing import unpack_lean

# The latest attempts are held ready, at about 12 bytes each. Older ones stay packed, at about 2.
UNPACKED_ATTEMPTS = 12_000_000
# The histories that one process keeps take about this much, unless a single one needs more.
KEPT_BYTES = 500_000_000
_BYTES_AN_UPLOAD, _BYTES_AN_ATTEMPT, _BYTES_A_CHARACTER = 3000, 15, 4


class HistoryReplacedError(Exception):
    """A backup was restored after the history was loaded, so its ids may now mean other tests."""


@dataclass
class _Packs(Mapping[int, Attempts]):
    """Attempts by upload id, with renamed tests joined."""

    joins: Joins
    packed: dict[int, bytes] = field(default_factory=dict)
    unpacked: dict[int, Attempts] = field(default_factory=dict)  # in order of loading
    ready: int = 0  # attempts in `unpacked`

    def __getitem__(self, upload: int) -> Attempts:
        found = self.unpacked.get(upload)
        return self.joins.apply(unpack_lean(self.packed[upload])) if found is None else found

    def __iter__(self) -> Iterator[int]:
        return iter(self.packed)

    def __len__(self) -> int:
        return len(self.packed)

    def copy(self) -> "_Packs":
        return _Packs(self.joins, self.packed.copy(), self.unpacked.copy(), self.ready)

    def add(self, upload: int, pack: bytes) -> Attempts:
        self.packed[upload] = pack
        attempts = self.unpacked[upload] = self[upload]
        self.ready += len(attempts)
        while self.ready > UNPACKED_ATTEMPTS:
            self.ready -= len(self.unpacked.pop(next(iter(self.unpacked))))
        return attempts

    def remove(self, upload: int) -> Attempts:
        attempts = self[upload]
        self.ready -= len(self.unpacked.pop(upload, ()))
        del self.packed[upload]
        return attempts


class _Texts:
    """The signatures, or the probe's records, that some upload in the window holds."""

    def __init__(self, look_up: Callable[[Transaction, Iterable[int]], dict[int, str]]) -> None:
        self._look_up = look_up
        self._texts: dict[int, str] = {}
        self.uploads: Counter[int] = Counter()  # how many hold each

    def are_unchanged(self, tx: Transaction) -> bool:
        return self._look_up(tx, self._texts).items() <= self._texts.items()

    def read(self, tx: Transaction) -> dict[int, str]:
        self.uploads = +self.uploads
        new = self._look_up(tx, self.uploads.keys() - self._texts.keys())
        self._texts = {key: text for key, text in self._texts.items() if key in self.uploads} | new
        return self._texts


class KeptHistory:
    """One project's window as of the last pass. It is only a cache: an empty one loads everything.

    It notices new uploads by itself. Whatever changes or deletes a stored one starts a new generation,
    and then the facts of all uploads are read again.
    """

    def __init__(self, project: Project, joins: Joins) -> None:
        self.cache = AnalysisCache()
        self.cases: dict[str, Case] = {}  # by their JSON
        self._generation = project.generation
        self._start: datetime | None = None
        self._newest_uploads = deque([0], maxlen=3)  # at each of the last passes
        self._uploads: dict[int, Upload] = {}  # in the window, before any cap
        self._sizes: dict[int, int] = {}
        self._packs = _Packs(joins)
        self._cached: dict[int, NDArray[np.int32]] = {}
        self._signatures, self._observations = _Texts(texts.signature_texts), _Texts(texts.observation_texts)

    def is_usable(self, tx: Transaction, project: Project, joins: Joins) -> bool:
        """Whether each id still means what it did. Only a join, a restore or new masking changes that."""
        if joins.successors != self._packs.joins.successors:
            return False
        if project.generation == self._generation:
            return True
        held = self._packs.packed
        is_same = {key: pack == held[key] for key, pack in uploads.load_packs(tx, held)}  # some may be gone
        restored = cached.load_cached(tx, is_same, joins)
        return (
            all(is_same.values())
            and all(np.array_equal(restored.get(key, ()), self._cached.get(key, ())) for key in is_same)
            and self._signatures.are_unchanged(tx)
            and self._observations.are_unchanged(tx)
        )

    @property
    def recent_after(self) -> int:
        """The upload after which jobs may still be waiting: those of the last two passes. 0 at first."""
        return next(filter(None, list(self._newest_uploads)[:-1]), 0)

    @property
    def bytes_held(self) -> int:
        """A rough estimate of its memory."""
        packed = sum(map(len, self._packs.packed.values())) + _BYTES_A_CHARACTER * sum(map(len, self.cases))
        return packed + _BYTES_AN_ATTEMPT * self._packs.ready + _BYTES_AN_UPLOAD * len(self._uploads)

    def load(
        self, database: Database, tx: Transaction, project: Project, most_attempts: int
    ) -> tuple[Window | None, History]:
        """Names are read later, each time in a new transaction, so ask for none while one is open."""
        window = self._find_uploads(tx, project)
        in_window = list(self._uploads.values())
        if window and sum(self._sizes.values()) > most_attempts:
            window = cap_window(window, self._run_sizes(), most_attempts)
            in_window = [each for each in in_window if _run_at(each) >= window.start]
        self._load_attempts(tx, {upload.id for upload in in_window})
        return window, History(
            uploads=with_live_variants(in_window, self._packs, self._sizes),
            attempts=self._packs,
            names=LazyNames(partial(_look_up_names, database, project)),
            signatures=self._signatures.read(tx),
            default_branch=project.default_branch,
            successors=self._packs.joins.successors,
            cached=self._cached,
            observations=self._observations.read(tx),
        )

    def _find_uploads(self, tx: Transaction, project: Project) -> Window | None:
        end = runs.window_end(tx, project.id)
        start = end and end - timedelta(days=project.window_days)
        has_not_widened = start and self._start and self._start <= start
        after = self._newest_uploads[-1] if has_not_widened and project.generation == self._generation else 0
        before = self._uploads
        self._generation, self._start = project.generation, start
        self._newest_uploads.append(uploads.newest_upload_id(tx, project.id))
        if not after:
            self._uploads, self._sizes = {}, {}
        if start is None or end is None:
            return None
        # A new shard may move the start of its run, so the run's other uploads come again too.
        for upload, size in uploads.sized_uploads_since(tx, project.id, start, after):
            # The analysis may hold an equal one already.
            self._uploads[upload.id] = before[upload.id] if before.get(upload.id) == upload else upload
            self._sizes[upload.id] = size
        for gone in [key for key, upload in self._uploads.items() if _run_at(upload) < start]:
            del self._uploads[gone], self._sizes[gone]
        return Window(start, end)

    def _run_sizes(self) -> list[tuple[datetime, int]]:
        sizes: Counter[datetime] = Counter()
        for key, upload in self._uploads.items():
            sizes[_run_at(upload)] += self._sizes[key]
        return sorted(sizes.items(), reverse=True)

    def _load_attempts(self, tx: Transaction, wanted: set[int]) -> None:
        # Copies, since the analysis still has to take the uploads that leave out of its totals.
        packs = self._packs = self._packs.copy()
        new = sorted(wanted - packs.packed.keys())
        for upload in packs.packed.keys() - wanted:
            attempts = packs.remove(upload)
            self._signatures.uploads.subtract(distinct_ids(attempts.signature))
            self._observations.uploads.subtract(distinct_ids(attempts.observation))
        for upload, pack in uploads.load_packs(tx, new):
            attempts = packs.add(upload, pack)
            self._signatures.uploads.update(distinct_ids(attempts.signature))
            self._observations.uploads.update(distinct_ids(attempts.observation))
        still_here = {upload: restored for upload, restored in self._cached.items() if upload in wanted}
        self._cached = still_here | cached.load_cached(tx, new, packs.joins)


class KeptHistories:
    """Caches each project's history. A pass removes it and puts it back, so a failed pass discards it."""

    def __init__(self) -> None:
        self._by_project: dict[int, tuple[KeptHistory, int]] = {}  # in order of last use, with their bytes

    def take(self, tx: Transaction, project: Project) -> KeptHistory:
        kept, _ = self._by_project.pop(project.id, (None, 0))
        joins = tests.joins(tx, project.id)
        return kept if kept and kept.is_usable(tx, project, joins) else KeptHistory(project, joins)

    def put_back(self, project: Project, kept: KeptHistory) -> None:
        kept.cache.end_pass()
        total = size = kept.bytes_held
        for other, (_, its_size) in reversed(list(self._by_project.items())):
            if (total := total + its_size) > KEPT_BYTES:
                self._by_project.pop(other, None)
        self._by_project[project.id] = kept, size


def read_names_in(tx: Transaction, history: History) -> None:
    """Makes name look-ups use `tx`. A second transaction could deadlock with a waiting restore."""
    if isinstance(history.names, LazyNames):
        history.names.look_up = partial(tests.get_names, tx)


def _look_up_names(database: Database, project: Project, test_ids: list[int]) -> dict[int, TestName]:
    with database.read() as tx:
        if projects.get_project(tx, project.id).generation != project.generation:
            raise HistoryReplacedError
        return tests.get_names(tx, test_ids)


def _run_at(upload: Upload) -> datetime:
    return upload.run_at or upload.at
