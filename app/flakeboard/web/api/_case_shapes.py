"""Cases on their way out of the API."""

from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.cases.editing import missing_evidence
from flakeboard.domain.cases.verification.proof import Verification
from flakeboard.web.api._shapes import shaped
from flakeboard.wire import cases as wire


def show_case(case: Case) -> wire.Case:
    tests = [shaped(wire.CaseTest, member.name, member.finding, id=member.test) for member in case.members]
    verification = case.verification and _show_verification(case.verification)
    recent_rate = case.summary.recent_rate and case.summary.recent_rate.value
    return shaped(
        wire.Case,
        case,
        case.summary,
        tests=tests,
        verification=verification,
        recent_rate=recent_rate,
        missing_evidence=missing_evidence(case, Stage.VERIFYING),
    )


def _show_verification(verification: Verification) -> wire.Verification:
    return shaped(
        wire.Verification,
        verification,
        fix_seen_at=verification.fix.seen_at,
        fix_landed_at=verification.fix.landed_at,
        checks=[shaped(wire.Check, check, check.record) for check in verification.checks],
    )
