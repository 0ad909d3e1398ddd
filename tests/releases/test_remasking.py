"""What release 0.1.0 stored under its masking goes on working under this one."""

import io
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select

from flakeboard.domain.failures.signatures import signature_of
from flakeboard.services import remasking
from flakeboard.services.backend import Backend, open_backend
from flakeboard.services.backups import restore
from flakeboard.settings import Settings
from flakeboard.store import backups
from flakeboard.store.database import Database
from flakeboard.store.migration import changing_schema
from flakeboard.store.results import uploads
from flakeboard.store.results.failures import select_failures
from flakeboard.store.tables import whole_schema
from tests.support.earlier_masking import (
    BACKUP,
    FLAKES,
    PASSWORD,
    START,
    Project,
    failure,
    wrong_text,
    wrong_total,
)


@pytest.fixture
def settings(empty_database_url):
    """Of a database that has this release's tables, and the signatures of 0.1.0."""
    with closing(Database(empty_database_url)) as database, changing_schema(database) as tx:
        backups.load_backup(tx, io.BytesIO(BACKUP.read_bytes()), replace=False)
    return Settings(database_url=empty_database_url)


@pytest.fixture(params=["started", "restored"])
def project(request, settings):
    if request.param == "started":
        opened = open_backend(settings)
    else:  # as under a server that is running already
        restore(settings, io.BytesIO(BACKUP.read_bytes()), replace=True)
        opened = closing(Database(settings.database_url))
    with opened as it:
        backend = it if isinstance(it, Backend) else Backend(settings, it)
        backend.now = lambda: START + timedelta(hours=35)
        yield Project(backend)


def every_row(settings):
    with closing(Database(settings.database_url)) as database, database.read() as tx:
        tables = whole_schema().tables.items()
        return {name: tx.execute(select(t).order_by(*t.primary_key)).all() for name, t in tables}


def packs(settings):
    with closing(Database(settings.database_url)) as database, database.read() as tx:
        return dict(uploads.load_attempts(tx, range(1, 100)))


def test_a_quarantine_goes_on_excusing_its_flake_and_no_longer_what_merely_read_like_it(project):
    quarantine = project.send("GET", f"/tests/{project.test('checkout')['id']}/quarantine")
    (excused,), (ruling,) = quarantine["signatures"], quarantine["latest_rulings"]
    assert "#banner" in excused["text"]
    assert "#tax" in ruling["signature_text"]

    assert project.judge(40, "checkout", wrong_text("#banner", line=9))["excused"]
    assert project.judge(41, "test_fetch", failure("TimeoutError"))["excused"]
    assert project.judge(42, "test_login", FLAKES["test_login"])["excused"]
    assert project.judge(43, "checkout", wrong_text("#total"))["ground"] == "new_signature"
    assert project.judge(44, "checkout", wrong_text("#tax"))["ground"] == "new_signature"


def test_a_case_goes_on_counting_and_knows_its_relapse(project):
    path = f"/cases/{project.test('test_total')['case']}"
    assert project.send("GET", path)["verification"]["clean"] == 2

    project.run(40, {"test_total": wrong_total()})

    assert project.send("GET", path)["reopened"] == 1


def test_rows_and_packs_get_the_new_signatures_and_lose_nothing_but_a_credential(settings):
    before = packs(settings)
    assert PASSWORD in str(every_row(settings))

    with open_backend(settings) as backend, backend.database.read() as tx:
        stored = select_failures(tx, limit=1000)

    after, rows = packs(settings), every_row(settings)
    assert len(stored) == sum(
        int((each.signature > 0).sum()) for each in before.values() if each.signature is not None
    )
    for each in stored:
        assert each.signature_text == signature_of(each.failure)
        assert each.signature == after[each.upload].signature[each.position]
    for column in ("test", "outcome", "seconds", "retry"):
        assert all((getattr(after[key], column) == getattr(before[key], column)).all() for key in before)
    assert {row.id for row in rows["signatures"]} == {each.signature for each in stored}
    assert PASSWORD not in str(rows["texts"] + rows["signatures"] + rows["quarantines"])


def test_it_happens_whole_or_not_at_all_and_only_once(settings, monkeypatch):
    before = every_row(settings)
    with monkeypatch.context() as patch:
        patch.setattr(remasking, "remasked_quarantine", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError), open_backend(settings):
            pass
    assert every_row(settings) == before

    with open_backend(settings):
        once = every_row(settings)
    with open_backend(settings):
        assert every_row(settings) == once != before
