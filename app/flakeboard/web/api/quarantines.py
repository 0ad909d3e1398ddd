from typing import Annotated

from fastapi import APIRouter, Query, Response

from flakeboard.domain.access.callers import Need
from flakeboard.domain.quarantine.record import Ruling
from flakeboard.domain.quarantine.terms import Terms
from flakeboard.services.cases.lookup import get_case
from flakeboard.services.quarantine import lookup
from flakeboard.services.quarantine.edits import QuarantineEditor
from flakeboard.services.quarantine.gate import judge_upload
from flakeboard.services.quarantine.lookup import QuarantineReport, report_quarantines
from flakeboard.services.tests import get_test
from flakeboard.web.api._judgements import show_judgement
from flakeboard.web.api._paging import Key, Paged, moment_key
from flakeboard.web.api._shapes import shaped
from flakeboard.web.auth import needs
from flakeboard.web.dependencies import Actor, AnalysedProject, Id, JudgedProject, NamedProject, UsesBackend
from flakeboard.web.paths import PROJECT_API
from flakeboard.wire import quarantines as wire
from flakeboard.wire.envelopes import Page
from flakeboard.wire.quarantines import Judgement

router = APIRouter(prefix=PROJECT_API, tags=["quarantine"])


def _show_ruling(ruling: Ruling) -> wire.Ruling:
    signature = {"signature": ruling.signature.id, "signature_text": ruling.signature.text}
    return shaped(wire.Ruling, ruling, excused=ruling.ground.excuses, **signature)


def _show(report: QuarantineReport) -> wire.Quarantine:
    return shaped(
        wire.Quarantine,
        report,
        report.quarantine,
        report.test.names,
        test=report.test.id,
        case=report.test.case,
        active=report.ending is None,
        latest_rulings=map(_show_ruling, report.rulings),
    )


def _key(report: QuarantineReport) -> Key:
    quarantine = report.quarantine
    end = -moment_key(report.ended_at) if report.ended_at else moment_key(quarantine.expires_at)
    return end, quarantine.id


def _terms(body: wire.QuarantineTerms | wire.QuarantineChanges) -> Terms:
    return Terms(body.reason, body.owner, body.expires_at, body.any_failure)


@router.get("/quarantines")
def list_quarantines(
    backend: UsesBackend,
    project: AnalysedProject,
    paged: Paged,
    active: Annotated[bool, Query(description="`false` for those that have ended.")] = True,
) -> Page[wire.Quarantine]:
    """Active ones by the soonest to expire; ended ones by the latest to end."""

    def fetch(limit: int, offset: int) -> list[QuarantineReport]:
        return lookup.list_quarantines(backend, project, active=active, limit=limit, offset=offset)

    return paged.page(fetch, _show, _key)


@router.get("/tests/{test_id}/quarantine")
def get_quarantine(backend: UsesBackend, project: AnalysedProject, test_id: Id) -> wire.Quarantine:
    """404 unless one is active."""
    return _show(lookup.quarantine_of(backend, project, test_id))


@router.put(
    "/tests/{test_id}/quarantine",
    status_code=201,
    responses={200: {"model": wire.Quarantine, "description": "The active quarantine was changed."}},
)
def quarantine_test(
    backend: UsesBackend,
    project: AnalysedProject,
    actor: Actor,
    test_id: Id,
    body: wire.QuarantineTerms,
    response: Response,
) -> wire.Quarantine:
    """A new one excuses the signatures known now, but those that the last left out. A change adds none."""
    quarantine, is_new = QuarantineEditor(backend, project, actor).put(test_id, _terms(body))
    response.status_code = 201 if is_new else 200
    return _show(report_quarantines(backend, project, [quarantine])[0])


@router.patch("/tests/{test_id}/quarantine")
def change_quarantine(
    backend: UsesBackend, project: NamedProject, actor: Actor, test_id: Id, body: wire.QuarantineChanges
) -> wire.Quarantine:
    """Change only what is given. 409 unless one is active."""
    panel = lookup.quarantine_panel(backend, project, [get_test(backend, project, test_id).id])
    changed = QuarantineEditor(backend, project, actor).amend(panel.active_ids, _terms(body))
    return _show(report_quarantines(backend, project, changed)[0])


@router.delete("/tests/{test_id}/quarantine", status_code=204)
def lift_quarantine(backend: UsesBackend, project: NamedProject, actor: Actor, test_id: Id) -> None:
    """Its record stays. Lifting none is no error."""
    QuarantineEditor(backend, project, actor).lift(test_id)


@router.put("/tests/{test_id}/quarantine/signatures/{signature_id}")
def excuse_signature(
    backend: UsesBackend, project: NamedProject, actor: Actor, test_id: Id, signature_id: Id
) -> wire.Quarantine:
    """Excuse one more way of failing."""
    quarantine = QuarantineEditor(backend, project, actor).add_signature(test_id, signature_id)
    return _show(report_quarantines(backend, project, [quarantine])[0])


@router.delete("/tests/{test_id}/quarantine/signatures/{signature_id}", status_code=204)
def stop_excusing_signature(
    backend: UsesBackend, project: NamedProject, actor: Actor, test_id: Id, signature_id: Id
) -> None:
    """The rest of the quarantine stands."""
    QuarantineEditor(backend, project, actor).remove_signature(test_id, signature_id)


@router.put("/cases/{case_id}/quarantine")
def quarantine_case(
    backend: UsesBackend, project: AnalysedProject, actor: Actor, case_id: Id, body: wire.QuarantineTerms
) -> Page[wire.Quarantine]:
    """Quarantine each failing test that the case holds now, all or none."""
    made = QuarantineEditor(backend, project, actor).put_case(case_id, _terms(body))
    return Page([_show(report) for report in report_quarantines(backend, project, made)], None)


@router.patch("/cases/{case_id}/quarantine")
def change_case_quarantine(
    backend: UsesBackend, project: NamedProject, actor: Actor, case_id: Id, body: wire.QuarantineChanges
) -> Page[wire.Quarantine]:
    """Change only what is given, in each that is active. An extension shortens none. 409 if none is."""
    panel = lookup.case_panel(backend, project, get_case(backend, project, case_id))
    changed = QuarantineEditor(backend, project, actor).amend(panel.active_ids, _terms(body))
    return Page([_show(report) for report in report_quarantines(backend, project, changed)], None)


@router.delete("/cases/{case_id}/quarantine", status_code=204)
def lift_case_quarantine(backend: UsesBackend, project: NamedProject, actor: Actor, case_id: Id) -> None:
    """Lift the quarantines of all its tests."""
    QuarantineEditor(backend, project, actor).lift_cases([case_id])


@router.post("/uploads/{upload_id}/judgement")
@needs(Need.UPLOAD)
def judge_failures(
    backend: UsesBackend,
    project: JudgedProject,
    upload_id: Id,
    gate: Annotated[bool, Query(description="The answer decides a job, so quarantines record it.")] = False,
) -> Judgement:
    """Sort the upload's failures, and say of each whether a quarantine excuses it now. Safe to repeat."""
    return show_judgement(backend, project, upload_id, judge_upload(backend, project, upload_id, gate=gate))
