"""Sends the reports of a code host's past runs to the server, oldest first."""

import io
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path
from typing import BinaryIO, cast

from flakeboard.client.answers import parse_answer
from flakeboard.client.api import Client
from flakeboard.client.code_hosts.api import CodeHostError, OversizedError
from flakeboard.client.code_hosts.base import Artifact, CodeHost, Commit, PastRun
from flakeboard.client.code_hosts.gitlab import ReportWithheldError
from flakeboard.client.import_progress import ImportProgress
from flakeboard.client.reports import Report, read_here
from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.domain.parsed_reports import Limits
from flakeboard.junit.go_json import is_go_json
from flakeboard.junit.sources import CHUNK_BYTES, Unpacker
from flakeboard.probe.reporting import facts, git, sending
from flakeboard.probe.reporting.transport import InvalidRequestError, ServerError
from flakeboard.probe.reporting.upload import pack
from flakeboard.wire.uploads import RunKeys, UploadReceipt

_GZIP = b"\x1f\x8b"
_GZIP_HEADER = 31  # zlib's code for it
_LIMITS = Limits(sent_bytes=2**62)  # the download has a limit of its own

# A large artifact that repeatedly holds no report is a build output, and is no longer downloaded.
LARGE_BYTES = 10_000_000
TRIES_OF_A_LARGE_NAME = 3
_STRAGGLERS = 100  # so many runs in a row that are too old end a list


def unpack_reports(name: str, artifact: BinaryIO, folder: Path) -> list[Report]:
    """Writes them into `folder`, under names of its own. Raises `InvalidError` or `TooLargeError`."""
    is_gzip = artifact.read(2) == _GZIP
    artifact.seek(0)
    unpacker = Unpacker(_LIMITS)
    sources = _gzip_members(name, artifact) if is_gzip else [(name, artifact)]
    reports: list[Report] = []
    for inner, chunks in unpacker.documents(sources):
        start = next(chunks, b"")
        # Without its NULs, UTF-16 reads like the rest.
        if b"<testsuite" in start.replace(b"\0", b"") or is_go_json(start[: 1 << 16]):
            path = folder / f"{len(reports)}.xml"
            with path.open("wb") as file:
                file.write(start)
                file.writelines(chunks)
            reports.append((inner.removesuffix(f" in {name}"), path))
    if not reports and unpacker.warnings:
        raise InvalidError("It holds an archive inside an archive, which is not opened.")
    return reports


def _gzip_members(name: str, file: BinaryIO) -> Iterator[tuple[str, BinaryIO]]:
    """GitLab keeps a job's reports as one gzip file, with a member for each."""
    rest = b""
    while rest := rest or file.read(CHUNK_BYTES):
        unpacker, member = zlib.decompressobj(_GZIP_HEADER), io.BytesIO()
        try:
            while not unpacker.eof and member.tell() <= _LIMITS.expanded_bytes:
                packed = rest or file.read(CHUNK_BYTES)
                if not member.write(unpacker.decompress(packed, CHUNK_BYTES)) and not packed:
                    raise zlib.error("it breaks off")
                rest = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
        except zlib.error as error:
            raise InvalidError(f"{name} is a damaged archive ({error}).") from error
        yield name, member


class ArtifactOutcome(StrEnum):
    """What happened to an artifact. Each value is the wording for its count in the summary."""

    STORED = "stored"
    KNOWN = "already there"
    EXPIRED = "expired"
    NO_REPORT = "with no report"
    TOO_LARGE = "too large"
    UNREADABLE = "unreadable"
    UNAVAILABLE = "not to be had now"


@dataclass(frozen=True)
class RunSelection:
    days: int
    patterns: Sequence[str]
    most_bytes: int
    variant: str | None


@dataclass(frozen=True)
class _Fetched:
    artifact: Artifact
    reports: list[Report]
    tests: frozenset[str]
    suites: frozenset[bytes | None]  # their digests; None for one with no time stamp


@dataclass
class Importer:
    host: CodeHost
    client: Client
    selection: RunSelection
    progress: ImportProgress
    warn: Callable[[str], None]
    runs: list[PastRun] = field(default_factory=list)
    _empty: Counter[str] = field(default_factory=Counter)  # large artifacts in a row, by name

    def find_runs(self, on_page: Callable[[int], None]) -> list[PastRun]:
        """Those still to do. The days are counted from the newest run, as the analysis counts its window."""
        stored = self._stored_keys()
        found: dict[str, PastRun] = {}
        with self.host.api.reading_answers():
            for listing in self.host.listings():
                newest, too_old = max((run.at for run in found.values()), default=None), 0
                for run in listing:
                    newest = max(newest or run.at, run.at)
                    too_old = too_old + 1 if newest - run.at > timedelta(self.selection.days) else 0
                    if too_old >= _STRAGGLERS:
                        break
                    if not too_old and found.setdefault(run.key, run) is run and len(found) % 500 == 0:
                        on_page(len(found))
        self.runs = sorted(found.values(), key=lambda run: (run.at, int(run.key)))
        return [run for run in self.runs if not self.progress.is_done(run, run.key in stored)]

    def import_run(self, run: PastRun) -> Counter[ArtifactOutcome]:
        """Raises `CodeHostError` or `ServerError` for what would stop the next run too."""
        outcomes: Counter[ArtifactOutcome] = Counter()
        with tempfile.TemporaryDirectory(prefix="flakeboard-") as folder:
            fetched = []
            for number, artifact in enumerate(self._artifacts(run)):
                got = self._fetch(run, artifact, Path(folder, str(number)))
                if isinstance(got, ArtifactOutcome):
                    outcomes[got] += 1
                else:
                    fetched.append(got)
            distinct = list(_without_copies(fetched))
            outcomes[ArtifactOutcome.KNOWN] += len(fetched) - len(distinct)
            self.progress.note_legs(_legs(distinct))
            outcomes.update(self._send(run, each) for each in distinct)
        if not outcomes[ArtifactOutcome.UNAVAILABLE]:
            self.progress.note_done(
                run, has_reports=bool(outcomes[ArtifactOutcome.STORED] + outcomes[ArtifactOutcome.KNOWN])
            )
        return +outcomes

    def _stored_keys(self) -> set[str]:
        """The runs that the server holds. Local progress is wrong after a deletion or a restore."""
        try:
            return set(parse_answer(RunKeys, self.client.request("GET", "/run-keys")).keys)
        except ValueError:
            raise sending.no_receipt(self.client.destination) from None
        except ServerError as error:
            if error.status == 404:
                raise InvalidError(
                    f"{self.client.destination.url} cannot take an import. Check the address, or upgrade it."
                ) from None
            raise

    def _artifacts(self, run: PastRun) -> list[Artifact]:
        try:
            with self.host.api.reading_answers():
                listed = list(self.host.artifacts(run))
        except CodeHostError as error:
            if error.status not in (404, 410):  # deleted since it was listed
                raise
            return []
        patterns = self.selection.patterns or ["*"]
        return [each for each in listed if any(fnmatchcase(each.name, pattern) for pattern in patterns)]

    def _fetch(self, run: PastRun, artifact: Artifact, folder: Path) -> _Fetched | ArtifactOutcome:
        if artifact.is_expired:
            return ArtifactOutcome.EXPIRED
        is_costly = artifact.size > LARGE_BYTES and not self.selection.patterns
        if is_costly and self._empty[artifact.setup] >= TRIES_OF_A_LARGE_NAME:
            self.warn(f"{artifact.setup} is large and holds no reports, so it is no longer fetched.")
            return ArtifactOutcome.NO_REPORT
        try:
            reports = self._download(artifact, folder)
            parsed = read_here(reports, strip_repeats=False) if reports else None
        except OversizedError as error:
            self.warn(f"{artifact.setup} was passed over. {error} To fetch it, raise --max-size.")
            return ArtifactOutcome.TOO_LARGE
        except ReportWithheldError as error:
            self.warn(f"{artifact.setup} was passed over. {error}")
            return ArtifactOutcome.UNREADABLE
        except CodeHostError as error:
            if error.status in (404, 410):
                return ArtifactOutcome.EXPIRED
            if error.status is None or error.status == 401:
                raise
            self.warn(f"{artifact.name} of run {run.key} was not fetched. {error}")
            return ArtifactOutcome.UNAVAILABLE
        except (InvalidError, TooLargeError) as error:
            self.warn(f"{artifact.name} of run {run.key} was passed over. {error}")
            return ArtifactOutcome.UNREADABLE
        if parsed is None or not len(parsed.tests):
            self._empty[artifact.setup] += is_costly
            return ArtifactOutcome.NO_REPORT
        self._empty[artifact.setup] = 0
        suites = frozenset(suite.digest or None for suite in parsed.suites)
        return _Fetched(artifact, reports, frozenset(parsed.tests.keys), suites)

    def _download(self, artifact: Artifact, folder: Path) -> list[Report]:
        if artifact.size > self.selection.most_bytes:
            raise OversizedError(self.selection.most_bytes)
        folder.mkdir()
        with tempfile.TemporaryFile(dir=folder) as file:
            self.host.download(artifact, file, self.selection.most_bytes)
            return unpack_reports("the artifact", cast(BinaryIO, file), folder)

    def _send(self, run: PastRun, fetched: _Fetched) -> ArtifactOutcome:
        artifact, destination = fetched.artifact, self.client.destination
        leg = artifact.setup if artifact.setup in self.progress.legs else None
        variant = " ".join(filter(None, (self.selection.variant, leg)))
        said = artifact.parameters | self._history(artifact.parameters.get("commit"))
        upload = pack(destination.project, facts.of_past_job(said | {"variant": variant}), fetched.reports)
        destination.deadline.restart()
        try:
            receipt = parse_answer(
                UploadReceipt, sending.send(destination, upload, sending.BACK_OFF, time.sleep)
            )
        except ValueError:
            raise sending.no_receipt(destination) from None
        except InvalidRequestError as error:
            self.warn(f"{artifact.name} of run {run.key} was refused. {error}")
            return ArtifactOutcome.UNREADABLE
        return ArtifactOutcome.KNOWN if receipt.duplicate else ArtifactOutcome.STORED

    def _history(self, commit: str | None) -> dict[str, str]:
        """The service knows the default branch. A clone may know other commits, but may be shallow."""
        if commit not in self._commits:
            known = git.history(Path.cwd(), commit) if commit else {}
            return {name: known[name] for name in ("ancestors", "merged_pull_requests") if name in known}
        line = list(islice(_ancestry(self._commits, commit), git.ANCESTORS + 1))
        ancestors = dict.fromkeys([each.hash for each in line[1:]] + [p for c in line for p in c.parents])
        return {
            "ancestors": ",".join(islice(ancestors, git.ANCESTORS)),
            "merged_pull_requests": git.merged_pull_requests(each.message for each in line),
        }

    @cached_property
    def _commits(self) -> dict[str | None, Commit]:
        with self.host.api.reading_answers():
            return {each.hash: each for each in self.host.commits(self.runs[0].at - timedelta(days=7))}


def _ancestry(commits: dict[str | None, Commit], start: str | None) -> Iterator[Commit]:
    """The commit and its ancestors, in the order of `commits`, which has children first."""
    wanted = {start}
    for commit in commits.values():
        if commit.hash in wanted:
            wanted.update(commit.parents)
            yield commit


def _without_copies(fetched: Sequence[_Fetched]) -> Iterator[_Fetched]:
    """Drops an artifact that only repeats others, such as one that bundles all jobs' reports."""
    seen: set[bytes | None] = set()
    copies = []
    for each in sorted(fetched, key=lambda each: len(each.suites)):
        if None not in each.suites and each.suites <= seen:
            copies.append(each)
        seen |= each.suites
    return (each for each in fetched if not any(each is copy for copy in copies))


def _legs(fetched: Sequence[_Fetched]) -> set[str]:
    """Artifacts of one attempt that hold mostly the same tests come from a matrix. Shards do not overlap."""
    by_attempt = defaultdict(list)
    for each in fetched:
        by_attempt[each.artifact.parameters.get("run_attempt")].append(each)
    return {
        each.artifact.setup
        for together in by_attempt.values()
        for one, other in combinations(together, 2)
        if one.artifact.setup != other.artifact.setup
        and 2 * len(one.tests & other.tests) > min(len(one.tests), len(other.tests))
        for each in (one, other)
    }
