import gzip
import io
import os
import subprocess

import pytest
from sqlalchemy import select, text

from flakeboard.domain.errors import ConflictError, InvalidError
from flakeboard.services.backend import open_backend
from flakeboard.services.backups import back_up, back_up_to, restore
from flakeboard.settings import Settings
from flakeboard.store.tables import whole_schema
from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.forking import FLAKEBOARD
from tests.support.reports import report


@pytest.fixture
def worked_on(api):
    """A project with a case, a rename, and a newest run that has been deleted."""
    triage = Triage(api)
    triage.claim(triage.flake()["id"])
    api.run(
        report({"test_pay_now": "fail"}, message="naïve ☃\nsecond line"), started_at="2026-03-03T09:00+05:30"
    )
    tests = api.tests()
    api.client.put(
        f"{api.path}/tests/{tests['test_pay_now']['id']}/earlier-names/{tests['test_steady']['id']}"
    )
    api.client.delete(f"{api.path}/runs/{api.run({'test_mistake': 'pass'})['run']}")
    api.tests()
    return api


def backup_of(settings):
    file = io.BytesIO()
    back_up(settings, file)
    return file.getvalue()


def contents(settings):
    """Every row, but for the marks that make servers look at a restored project afresh."""
    with open_backend(settings) as backend, backend.database.read() as tx:
        return {
            name: tx.execute(
                select(*(c for c in table.c if c.name not in ("generation", "data_version"))).order_by(
                    *table.primary_key
                )
            ).all()
            for name, table in whole_schema().tables.items()
        }


def test_everything_moves_to_the_other_kind_of_database(worked_on, backend, postgres, tmp_path):
    with postgres.database() as url:
        other = Settings(database_url=url if backend.database.file else f"sqlite:///{tmp_path}/other.db")

        restore(other, io.BytesIO(backup_of(backend.settings)), replace=False)

        assert contents(other) == contents(backend.settings)


def test_a_running_server_serves_what_was_restored_and_gives_out_no_id_twice(worked_on, backend):
    api = worked_on
    before, backup = api.tests(), backup_of(backend.settings)
    later = api.run({"test_later": "pass"})

    with pytest.raises(ConflictError, match="--replace"):
        restore(backend.settings, io.BytesIO(backup), replace=False)
    restore(backend.settings, io.BytesIO(backup), replace=True)

    assert api.tests() == before
    assert api.run({"test_first": "pass", "test_later": "fail"})["run"] == later["run"]
    assert api.tests()["test_later"]["attempts"] == {"passed": 0, "failed": 1, "skipped": 0}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda backup: backup[: len(backup) // 2], "cut short"),
        (lambda backup: backup[:-8] + bytes(8), "damaged"),
        (lambda backup: gzip.compress(b"".join(gzip.decompress(backup).splitlines(True)[:-1])), "cut short"),
        (
            lambda backup: gzip.compress(gzip.decompress(backup).replace(b'"schema":["', b'"schema":["9')),
            "newer",
        ),
        (lambda backup: b"<testsuite/>", "not a backup"),
    ],
    ids=["half", "checksum", "no last line", "newer", "foreign"],
)
def test_a_bad_backup_restores_nothing(api, backend, damage, cause):
    api.run({"test_pay": "retry"})
    backup = damage(backup_of(backend.settings))
    api.run({"test_later": "pass"})
    before = contents(backend.settings)

    with pytest.raises(InvalidError, match=cause):
        restore(backend.settings, io.BytesIO(backup), replace=True)

    assert contents(backend.settings) == before


def test_tables_of_other_applications_are_left_alone(backend):
    with backend.database.write() as tx:
        tx.execute(text("CREATE TABLE wiki AS SELECT 'our notes' AS page"))
    backup = backup_of(backend.settings)

    restore(backend.settings, io.BytesIO(backup), replace=True)

    assert b"our notes" not in gzip.decompress(backup)
    with backend.database.read() as tx:
        assert tx.scalar(text("SELECT page FROM wiki")) == "our notes"


@sqlite_only
def test_a_backup_is_private_and_replaces_only_a_backup(backend, tmp_path):
    for _ in range(2):
        back_up_to(backend.settings, tmp_path / "nightly.gz")
    assert (tmp_path / "nightly.gz").stat().st_mode & 0o777 == 0o600

    with pytest.raises(InvalidError, match="left alone"):
        back_up_to(backend.settings, backend.database.file)
    with pytest.raises(InvalidError, match="no database"):
        back_up_to(Settings(database_url=f"sqlite:///{tmp_path}/typo.db"), tmp_path / "nightly.gz")


def test_the_commands_work_through_pipes_beside_a_live_server(server, database_url):
    def flakeboard(*arguments, **given):
        env = os.environ | {"FLAKEBOARD_DATABASE_URL": database_url}
        return subprocess.run([*FLAKEBOARD, *arguments], env=env, capture_output=True, check=True, **given)

    api = server.project()
    api.run({"test_pay": "retry"})
    backup = flakeboard("backup", "-").stdout
    api.run({"test_later": "pass"})

    assert b"runs: 1" in flakeboard("restore", "--replace", "-", input=backup).stderr

    assert {name: test["verdict"] for name, test in api.tests().items()} == {"test_pay": "flaky"}
