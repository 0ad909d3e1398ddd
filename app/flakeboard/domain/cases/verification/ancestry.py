"""Which runs hold a fix, as far as their commits, ancestors, pull requests and order can tell."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from flakeboard.domain.analysis.lineage import is_proposal, is_queued
from flakeboard.domain.cases.verification.proof import FixLocation
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env, Origin

# Git's own shortest abbreviation. Anything shorter would soon fit some unrelated commit.
SHORT_HASH = 7

# A branch or pull request. Its later commits keep a fix that an earlier one had, even through a rebase.
Line = tuple[str | int | None, ...]
_DEFAULT_BRANCH: Line = ("default",)


@dataclass(frozen=True, slots=True)
class Fix:
    """With neither a commit nor a pull request, it is whatever reaches the default branch next."""

    commit: str | None
    pull_request: int | None
    claimed_at: datetime

    def is_commit(self, commit: str | None) -> bool:
        if self.commit is None or commit is None:
            return False
        short, long = sorted((self.commit, commit), key=len)
        return short == long or (len(short) >= SHORT_HASH and long.startswith(short))


@dataclass(slots=True)
class FixTrace:
    """Where a fix went."""

    fix: Fix
    location: FixLocation = field(default_factory=FixLocation)
    uploads: set[int] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    pull_requests: set[int] = field(default_factory=set)
    trees: dict[str, int] = field(default_factory=dict)  # each with the position of its first upload

    def holds(self, origin: Origin) -> bool:
        """For code that was tested outside the runs, by a hunt."""
        if self.location.ambiguous:
            return False
        known = any(commit in self.commits or self.fix.is_commit(commit) for commit in _lineage(origin))
        return (
            known
            or origin.tree in self.trees
            or not self.pull_requests.isdisjoint(origin.merged_pull_requests)
        )


def _lineage(origin: Origin) -> list[str]:
    return [*filter(None, (origin.commit, origin.head_commit)), *origin.ancestors]


def _unrepeated(origins: Iterable[Origin]) -> dict[int, Origin]:
    """By position, without the shards and re-runs that only repeat another's commits."""
    firsts: dict[object, tuple[int, Origin]] = {}
    for position, origin in enumerate(origins):
        firsts.setdefault((origin.commit, origin.head_commit, id(origin.ancestors)), (position, origin))
    return dict(firsts.values())


class CommitGraph:
    """The commits that a project's uploads mention, and how they descend from each other."""

    def __init__(self, uploads: Iterable[Upload], default_branch: str | None) -> None:
        self._uploads = sorted(uploads, key=lambda upload: (upload.at, upload.id))
        self._default_branch = default_branch
        in_ci = [upload.origin for upload in self._uploads if upload.origin.env is Env.CI]
        self._ci_names_default = any(origin.branch and origin.branch == default_branch for origin in in_ci)
        self._ci_builds_default = any(map(self.on_default_branch, in_ci))
        self._lines = [self._line_of(upload.origin) for upload in self._uploads]
        self._unindexed = list(_unrepeated(upload.origin for upload in self._uploads).items())
        self._descendants: dict[str, set[str]] = defaultdict(set)
        self._first_mention: dict[str, int] = {}  # as a position among the uploads
        for position, origin in reversed(self._unindexed):
            self._first_mention.update(dict.fromkeys(_lineage(origin), position))

    def _descendants_of(self, commit: str) -> Iterable[str]:
        """The index grows back only as far as is asked, since most fixes are recent."""
        while self._unindexed and self._unindexed[-1][0] >= self._first_mention.get(
            commit, len(self._uploads)
        ):
            _, origin = self._unindexed.pop()
            for each in _lineage(origin) if origin.commit else ():
                self._descendants[each].add(origin.commit or "")
        return self._descendants.get(commit, ())

    def on_default_branch(self, origin: Origin) -> bool:
        if is_proposal(origin):
            return False
        if origin.branch is None:
            # Where CI names its branches, a commit without one is a detached checkout of anything.
            return not (self._ci_names_default and origin.commit)
        return origin.branch == self._default_branch

    def trace(self, fix: Fix, earlier: FixLocation) -> FixTrace:
        prefix = (fix.commit or "")[:SHORT_HASH]
        named = [c for c in self._first_mention if c[:SHORT_HASH] == prefix and fix.is_commit(c)]
        if any(not max(named, key=len).startswith(commit) for commit in named):
            return FixTrace(fix, FixLocation(ambiguous=True))
        trace = FixTrace(fix, pull_requests={*earlier.pull_requests, *filter(None, [fix.pull_request])})
        self._inherit(trace, named)
        self._follow(trace, earlier, None if named else self._first_to_hold(fix))

        holding = [
            (upload, line)
            for upload, line in zip(self._uploads, self._lines, strict=True)
            if upload.id in trace.uploads or upload.origin.commit in trace.commits
        ]
        trace.uploads = {upload.id for upload, _ in holding}
        landed = next((upload.at for upload, line in holding if line == _DEFAULT_BRANCH), None)
        trace.location = FixLocation(
            seen_at=_earliest(earlier.seen_at, holding[0][0].at if holding else None),
            landed_at=_earliest(earlier.landed_at, landed),
            pull_requests=tuple(sorted(trace.pull_requests)),
        )
        return trace

    def _follow(self, trace: FixTrace, earlier: FixLocation, first: Upload | None) -> None:
        began: dict[Line, int] = {}  # where each line first held the fix
        own = set(filter(None, [trace.fix.pull_request]))
        if earlier.landed_at is not None:
            landing = bisect_left(self._uploads, earlier.landed_at, key=lambda upload: upload.at)
            still_here = landing < len(self._uploads) and self._uploads[landing].at == earlier.landed_at
            began[_DEFAULT_BRANCH] = landing if still_here else landing - 1
        for position, (upload, line) in enumerate(zip(self._uploads, self._lines, strict=True)):
            origin = upload.origin
            if not (
                upload is first
                or origin.commit in trace.commits
                or self._is_merge(position, trace)
                or (began and self._follows(position, began))
            ):
                continue
            if origin.pull_request is not None and origin.head_commit in trace.commits:
                own.add(origin.pull_request)
            # Other pull requests may hold the fix only through the merge that CI made for them.
            head = origin.head_commit if origin.pull_request in own else None
            trace.uploads.add(upload.id)
            self._inherit(trace, filter(None, [origin.commit, head]))
            if origin.tree and not origin.dirty:
                trace.trees.setdefault(origin.tree, position)
            if line is not None:
                began[line] = min(position, began.get(line, position))
            if origin.pull_request is not None and position < began.get(_DEFAULT_BRANCH, position + 1):
                trace.pull_requests.add(origin.pull_request)

    def _is_merge(self, position: int, trace: FixTrace) -> bool:
        """Whether it has the fix under another hash, as after a squash."""
        origin = self._uploads[position].origin
        if not trace.pull_requests.isdisjoint(origin.merged_pull_requests):
            return True
        if origin.pull_request in trace.pull_requests and self._lines[position] == _DEFAULT_BRANCH:
            return True
        # Only a new commit: a revert has the tree of an old commit, whose descendants lack the fix.
        since = trace.trees.get(origin.tree) if origin.tree and not origin.dirty else None
        return since is not None and self._appeared(position) > since

    def _appeared(self, position: int) -> int:
        commit = self._uploads[position].origin.commit
        return self._first_mention[commit] if commit else position

    def _follows(self, position: int, began: dict[Line, int]) -> bool:
        """Whether it tests a commit that is new since its line first held the fix."""
        origin, line = self._uploads[position].origin, self._lines[position]
        if line not in began and self.on_default_branch(origin) and not origin.ancestors:
            line = _DEFAULT_BRANCH
        return line in began and self._appeared(position) > began[line]

    def _inherit(self, trace: FixTrace, commits: Iterable[str]) -> None:
        new = set(commits) - trace.commits
        while new:
            trace.commits |= new
            new = set().union(*map(self._descendants_of, new)) - trace.commits

    def _first_to_hold(self, fix: Fix) -> Upload | None:
        if fix.pull_request is not None:
            runs = [
                upload
                for upload in self._uploads
                if upload.origin.pull_request == fix.pull_request
                and not (is_queued(upload.origin) or self.on_default_branch(upload.origin))
            ]
            return _first_of_claimed_push(runs, fix.claimed_at)
        if fix.commit is not None:
            return None
        earlier = [upload.origin for upload in self._uploads if upload.received_at <= fix.claimed_at]
        old = {commit for origin in _unrepeated(earlier).values() for commit in _lineage(origin)}
        for upload, line in zip(self._uploads, self._lines, strict=True):
            if (
                line == _DEFAULT_BRANCH
                and upload.received_at > fix.claimed_at
                and upload.origin.commit not in old
            ):
                return upload
        return None

    def _line_of(self, origin: Origin) -> Line | None:
        # A laptop's default branch may be behind or ahead of the real one, so CI's is preferred.
        if self.on_default_branch(origin) and (origin.env is Env.CI or not self._ci_builds_default):
            return _DEFAULT_BRANCH
        if origin.pull_request is not None:
            return "pull request", origin.pull_request
        if origin.branch is None or is_proposal(origin):
            return None
        return origin.env, origin.host if origin.env is Env.LOCAL else None, origin.branch


def _first_of_claimed_push(runs: Sequence[Upload], claimed_at: datetime) -> Upload | None:
    """A pull request's early pushes often only reproduce the failure. The claim is about its latest."""
    pushes: dict[str | int, Upload] = {}
    for upload in runs:
        pushes.setdefault(upload.origin.head_commit or upload.origin.commit or upload.run, upload)
    known = [upload for upload in pushes.values() if upload.received_at <= claimed_at]
    return known[-1] if known else next(iter(runs), None)


def _earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)
