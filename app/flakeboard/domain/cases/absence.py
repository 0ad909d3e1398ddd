"""The relapse of a `missing` case. An absent test leaves no execution, so it is read off the runs."""

from collections import defaultdict
from collections.abc import Sequence

from flakeboard.domain.analysis.divergence.sides import WHOLE_SUITE
from flakeboard.domain.cases.ancestry import Trace
from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.odds import FEWEST_RUNS
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.history import Upload


def missing_again(member: Member, trace: Trace, survey: Survey) -> Upload | None:
    """The latest upload of a side whose runs with the fix have stopped holding the test.

    It takes as many runs of the whole suite as prove a fix, and the other side must have gone on running the
    test: otherwise it was deleted.
    """
    finding = member.finding
    executed = [each.upload for each in survey.executions(member.test)]
    present = sorted([*executed, *survey.cached_in(member.test)], key=lambda upload: upload.at)
    here = [upload for upload in present if upload.origin.env is finding.side]
    outages = {outage.run for outage in survey.analysis.overview.outages}
    runs: dict[int, list[Upload]] = defaultdict(list)
    for upload in sorted(survey.history.uploads, key=lambda upload: (upload.at, upload.id)):
        if upload.origin.env is finding.side and upload.run not in outages:
            runs[upload.run].append(upload)

    def size(run: Sequence[Upload]) -> int:
        history = survey.history
        return sum(
            len(history.attempts[upload.id]) + len(history.cached.get(upload.id, ())) for upload in run
        )

    whole = WHOLE_SUITE * max(map(size, runs.values()), default=0)
    absent = [
        first
        for first, *others in runs.values()
        if first.id in trace.uploads
        and survey.codebase.on_default_branch(first.origin)
        and (not finding.hosts or first.origin.host in finding.hosts)
        and (not here or first.at > here[-1].at)
        and size([first, *others]) >= whole
    ]
    if len(absent) < FEWEST_RUNS:
        return None
    lives_on = any(
        upload.id in trace.uploads and upload.at > absent[FEWEST_RUNS - 1].at for upload in executed
    )
    return absent[-1] if lives_on else None
