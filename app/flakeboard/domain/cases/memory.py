"""A rough record, noted at each new failure for the day when the exact one can no longer be worked out.

It is read off the assessments, which costs nothing. Its runs are from all conditions, so it errs towards a
lower rate and more clean runs.
"""

from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.company import company_in, suspects_of
from flakeboard.domain.cases.members import FindingKind, Member, source_of
from flakeboard.domain.cases.proof import Conditions, Place, Record
from flakeboard.domain.cases.record import RecordIndex, functions_of, has_clue
from flakeboard.domain.cases.sightings import OWN_STANDING
from flakeboard.domain.cases.summary import share_of
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.findings import ClueKind
from flakeboard.domain.history import NO_ID, Upload
from flakeboard.domain.origin import Env

_Shown = tuple[int, Upload, str | None, int]  # test, upload, variant, signature


def remembering(case: Case, was: Case | None, survey: Survey) -> Case:
    same_tests = was is not None and was.claimed_at is None and set(was.tests) == set(case.tests)
    seen_again = was is None or was.summary.last_seen_at != case.summary.last_seen_at
    if case.claimed_at is not None or (same_tests and not seen_again):
        return case
    earlier = RecordIndex(case.records)
    records = (_rough_record(each, survey, earlier.find(each)) for each in functions_of(case.members))
    return replace(case, records=tuple(filter(None, records)))


def _rough_record(members: Sequence[Member], survey: Survey, earlier: Record | None) -> Record | None:
    shown = [each for member in members for each in _shown(member, survey)]
    if not shown:
        return earlier
    in_streaks = has_clue(members, ClueKind.STICKY, survey)
    # With no passes to show where a streak ends, a day's failures are taken for one.
    failures = len({up.at.date() if in_streaks else (up.run, variant) for _, up, variant, _ in shown})
    shares = (share_of(member, survey.assessment(member.test)) for member in members)
    places = {Place(upload.origin.env, variant) for _, upload, variant, _ in shown}
    finding = members[0].finding
    company = company_in([upload for _, upload, _, _ in shown], members, survey, [earlier])
    hosts = {env: finding.hosts if finding.side is env else () for env in Env}
    return Record(
        topic=finding.topic,
        tests=tuple(sorted(member.test for member in members)),
        failures=failures,
        runs=max(
            [failures, *(share.runs for share in shares if share and finding.kind is not FindingKind.BROKEN)]
        ),
        conditions=Conditions(tuple(sorted(places, key=repr)), hosts[Env.CI], hosts[Env.LOCAL], company),
        failing_tests=tuple(sorted({test for test, *_ in shown})),
        signatures=tuple(sorted({sign for *_, sign in shown if sign != NO_ID and survey.is_telling(sign)})),
        in_streaks=in_streaks,
        suspects=suspects_of(members, survey),
        since=min(upload.at for _, upload, _, _ in shown),
        until=survey.end,
    )


def _shown(member: Member, survey: Survey) -> list[_Shown]:
    assessment, finding = survey.assessment(member.test), member.finding
    if not finding.kind.about_failures:
        source = source_of(finding, assessment)
        return [
            (member.test, survey.uploads[each], None, NO_ID) for each in (source.uploads if source else ())
        ]
    return [
        (member.test, survey.uploads[failure.upload], failure.variant, failure.signature)
        for failure in assessment.failures
        if failure.standing in OWN_STANDING[finding.kind]
        and failure.signature not in member.other_signatures
        and finding.side in (None, survey.uploads[failure.upload].origin.env)
    ]
