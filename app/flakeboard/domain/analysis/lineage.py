"""What code each upload tested, which branch is the default one, and how the two are related."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Floats, Ints, any_in_group, changes, numbered
from flakeboard.domain.analysis.thresholds import MANY_RERUNS, OCCASIONS
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env, Origin, Trigger

USUAL_NAMES = frozenset({"main", "master", "trunk", "develop", "development", "dev", "default"})
# The line of work that an upload belongs to.
TRUNK, QUEUE, BRANCH, DIRTY = range(4)

_QUEUED_PULL_REQUEST = re.compile(r"^gh-readonly-queue/.*/pr-(\d{1,18})-")


def is_proposal(origin: Origin) -> bool:
    """Whether it tested a change that was not merged yet. A fork's branch may be called `main` too."""
    if origin.trigger is not None:
        return origin.trigger in (Trigger.PULL_REQUEST, Trigger.MERGE_QUEUE)
    return origin.pull_request is not None or is_queued(origin)


def is_queued(origin: Origin) -> bool:
    return origin.trigger == Trigger.MERGE_QUEUE or (origin.branch or "").startswith("gh-readonly-queue/")


def default_branch(setting: str | None, uploads: Sequence[Upload]) -> str | None:
    """The setting, or what an upload last said, or the busiest branch, a usual name coming first."""
    said = (upload.origin.default_branch for upload in reversed(uploads))
    if known := setting or next(filter(None, said), None):
        return known
    runs = {
        (upload.origin.branch, upload.origin.env, upload.run)
        for upload in uploads
        if not is_proposal(upload.origin)
    }
    busy = Counter((branch or "", env) for branch, env, _ in runs)
    # Where CI used to name no branch, the first that is named may be anybody's work.
    least = OCCASIONS if busy["", Env.CI] else 1
    return max(
        (
            branch
            for branch, _ in busy
            if branch in USUAL_NAMES or (branch and busy[branch, Env.CI] + busy[branch, Env.LOCAL] >= least)
        ),
        key=lambda branch: (branch in USUAL_NAMES, busy[branch, Env.CI], busy[branch, Env.LOCAL], branch),
        default=None,
    )


@dataclass(frozen=True, slots=True)
class Lineage:
    """Columns with one row for each upload, and a fact about them all."""

    code: Ints  # equal for the same code
    may_be_reruns: bool  # no run names its code, and nothing shows that it ever changes
    much_rerun: Flags
    line: Ints
    unsure: Flags  # taken for the default branch for want of facts, though it may be work in progress
    unnamed: Flags  # from before CI began to name its branches
    unknown_commit: Flags  # a local run that names no commit, beside a CI that is more surely up to date
    position: Ints  # of the code along the default branch, or NONE
    base: Ints  # the position of the newest code of the default branch that it is known to hold, or NONE
    branch: Ints  # equal for one piece of unmerged work
    branch_start: Floats
    tip: Flags  # the last code seen on its branch
    merged: Flags  # its pull request is known to have been merged
    change: Ints  # equal for a change that entered the merge queue again unaltered, or NONE
    moment: Floats  # its time or, for a stale checkout, when the default branch moved past its commit
    landed: Floats  # by position: when the code was first tested


def trace(different: Sequence[Upload], stands_for: Ints, at: Floats, default: str | None) -> Lineage:
    """Shards mostly say the same of their code. For each row, `stands_for` points to the first that did."""
    uploads, own_at, at = different, at, at[changes(stands_for)]
    origins = [upload.origin for upload in uploads]
    code = _codes(uploads)
    queued = np.array([is_queued(origin) for origin in origins], np.bool_)
    line = _lines(origins, code, queued, default)
    position, landed = _positions(origins, code, line, at)
    commits = {o.commit: p for o, p in zip(origins, position.tolist(), strict=True) if o.commit and p != NONE}
    checked_out = np.array([commits.get(origin.commit or "", NONE) for origin in origins], np.intp)
    moved_on = np.append(landed[1:], [np.inf, np.inf])  # the spare last place is NONE's
    branch = numbered(map(_branch, origins, code.tolist(), queued.tolist()))
    last_code = dict(zip(branch.tolist(), code.tolist(), strict=True))
    merged = {number for origin in origins if origin.merged_pull_requests for number in _merged(origin)}
    in_ci = np.array([origin.env == Env.CI for origin in origins], np.bool_)
    unknown_commit = ~in_ci & np.array([origin.commit is None for origin in origins], np.bool_) & in_ci.any()
    base = np.where(position != NONE, position, np.maximum(checked_out, _bases(origins, line, commits)))
    worked_on = _is_worked_on(origins)
    unnamed = _before_any([origin.env == Env.CI and bool(origin.branch) for origin in origins])
    unnamed &= in_ci.any() or default is None
    silent = np.where(in_ci, unnamed, np.array([origin.dirty is None for origin in origins], np.bool_))
    branch_start = at[np.unique(branch, return_index=True)[1]][branch]
    return Lineage(
        code=code[stands_for],
        may_be_reruns=not worked_on and not any(origin.commit or origin.tree for origin in origins),
        much_rerun=_much_rerun(uploads, code)[stands_for],
        line=line[stands_for],
        unsure=((line == TRUNK) & silent & worked_on)[stands_for],
        unnamed=unnamed[stands_for],
        unknown_commit=unknown_commit[stands_for],
        position=position[stands_for],
        base=np.where(unknown_commit, NONE, base)[stands_for],
        branch=branch[stands_for],
        branch_start=np.where(unknown_commit[stands_for], own_at, branch_start[stands_for]),
        tip=(code == np.array([last_code[number] for number in branch.tolist()], np.intp))[stands_for],
        merged=np.array([origin.pull_request in merged for origin in origins], np.bool_)[stands_for],
        change=_changes(origins, queued)[stands_for],
        moment=np.minimum(own_at, moved_on[checked_out][stands_for] - 1),
        landed=landed,
    )


def _codes(uploads: Sequence[Upload]) -> Ints:
    """Same code is the same commit with a tree not known to be dirty, or the same tree."""
    origins = (upload.origin for upload in uploads)
    trees = {o.commit: o.tree for o in origins if o.commit and o.tree and not o.dirty}

    def key(upload: Upload) -> Hashable:
        origin = upload.origin
        if origin.imported and origin.commit and origin.commit == origin.head_commit:
            return "merge", origin.commit  # of unknown hash, and not the code that a push of it tests
        if origin.commit and not origin.dirty:
            return trees.get(origin.commit) or ("commit", origin.commit)
        if origin.tree:
            return origin.tree
        # A re-run of a CI job tests what its first attempt tested, even if neither says what that was.
        return ("job", origin.run) if origin.env == Env.CI and origin.run else upload.run

    return numbered(map(key, uploads))


def _much_rerun(uploads: Sequence[Upload], code: Ints) -> Flags:
    keys = [(number, upload.origin.env) for number, upload in zip(code.tolist(), uploads, strict=True)]
    runs = Counter(key for key, _ in set(zip(keys, (upload.run for upload in uploads), strict=True)))
    return np.array([runs[key] >= MANY_RERUNS for key in keys], np.bool_)


def _is_worked_on(origins: Sequence[Origin]) -> bool:
    """Whether anything shows that people are changing the code, as opposed to running one version of it."""
    commits = {origin.commit for origin in origins}
    return (
        len(commits) > 1
        or len({origin.branch for origin in origins if origin.branch}) > 1
        or any(origin.dirty for origin in origins)
        or (commits == {None} and len({origin.env for origin in origins}) > 1)
    )


def _before_any(flags: Sequence[bool]) -> Flags:
    return ~np.logical_or.accumulate(np.array(flags, np.bool_))


def _lines(origins: Sequence[Origin], code: Ints, queued: Flags, default: str | None) -> Ints:
    # Once CI names the default branch, a commit with no branch is something else. Earlier runs stand.
    named = ~_before_any([bool(o.branch) and o.branch == default and o.env == Env.CI for o in origins])

    def claims_trunk(origin: Origin, named: bool) -> bool:
        if origin.dirty or is_proposal(origin):
            return False
        return origin.branch == default if origin.branch else not (named and origin.commit)

    claimed = np.array(list(map(claims_trunk, origins, named.tolist())), np.bool_)
    in_ci = np.array([origin.env == Env.CI for origin in origins], np.bool_)
    committed = np.array([origin.commit is not None for origin in origins], np.bool_)
    if (claimed & in_ci & committed).any():
        # A developer's own `main` may hold commits that nobody else has seen.
        claimed &= in_ci
    line = np.full(len(origins), BRANCH, np.intp)
    line[[bool(origin.dirty) for origin in origins]] = DIRTY
    line[queued] = QUEUE
    line[any_in_group(code, claimed)] = TRUNK
    return line


def _positions(origins: Sequence[Origin], code: Ints, line: Ints, at: Floats) -> tuple[Ints, Floats]:
    """Code lands in the order that it was first tested on the default branch, and before its descendants."""
    rows = np.flatnonzero(line == TRUNK).tolist()
    codes = {origins[row].commit: int(code[row]) for row in rows}
    first: dict[int, tuple[int, int]] = {}
    # Tests of the same code by its author, or on its way in, say nothing of when it landed.
    for row in sorted(rows, key=lambda row: origins[row].env != Env.CI or is_proposal(origins[row])):
        first.setdefault(int(code[row]), (row, 0))
    tested = {commit: first[number][0] for commit, number in codes.items()}
    for row, _ in list(first.values()):
        if max(map(tested.get, origins[row].ancestors, repeat(NONE)), default=NONE) < row:
            continue  # as nearly always, its ancestors were tested first
        for depth, ancestor in enumerate(origins[row].ancestors, start=1):
            if ancestor in codes and codes[ancestor] != code[row]:
                first[codes[ancestor]] = min(first[codes[ancestor]], (row, -depth))
    ordered = sorted(first, key=lambda number: first[number])
    position = np.full(int(code.max(initial=0)) + 1, NONE, np.intp)
    position[ordered] = np.arange(len(ordered))
    return position[code], at[[first[number][0] for number in ordered]]


def _bases(origins: Sequence[Origin], line: Ints, positions: dict[str, int]) -> Ints:
    bases: dict[str | None, int] = {None: NONE}
    for origin, on_trunk in zip(origins, (line == TRUNK).tolist(), strict=True):
        if origin.ancestors and not on_trunk and origin.commit not in bases:
            bases[origin.commit] = max(map(positions.get, origin.ancestors, repeat(NONE)))
    return np.array([bases.get(origin.commit, NONE) for origin in origins], np.intp)


def _merged(origin: Origin) -> set[int]:
    """The pull requests known to be merged. A trial merge names its own, which does not count."""
    return set(origin.merged_pull_requests) - {_pull_request(origin) if is_proposal(origin) else None}


def _pull_request(origin: Origin) -> int | None:
    named = _QUEUED_PULL_REQUEST.match(origin.branch or "")
    return origin.pull_request or (int(named[1]) if named else None)


def _branch(origin: Origin, code: int, queued: bool) -> Hashable:
    if queued:
        return "queue", _pull_request(origin) or origin.head_commit or code
    return origin.branch or ("pull request", origin.pull_request or -code)


def _changes(origins: Sequence[Origin], queued: Flags) -> Ints:
    """Each entry into a merge queue is a new commit, so a change is told by its pull request's last push."""
    if not queued.any():
        return np.full(len(origins), NONE)
    pushed: dict[int | None, str | None] = {}
    keys: list[Hashable | None] = []
    for origin in origins:
        number = _pull_request(origin)
        if not is_queued(origin):
            if number:
                pushed[number] = origin.head_commit or origin.commit
            keys.append(None)
        elif origin.head_commit and origin.head_commit != origin.commit:
            keys.append(origin.head_commit)
        else:
            keys.append((number, pushed.get(number)) if number else None)
    return numbered(keys)
