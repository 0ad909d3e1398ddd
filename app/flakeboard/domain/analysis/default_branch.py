"""Which branch is the default one."""

from collections import Counter
from collections.abc import Sequence

from flakeboard.domain.analysis.thresholds import OCCASIONS
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env, Origin, Trigger

USUAL_NAMES = frozenset({"main", "master", "trunk", "develop", "development", "dev", "default"})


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
