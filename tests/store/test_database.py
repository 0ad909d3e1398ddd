from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from sqlalchemy import text

from flakeboard.domain.errors import InvalidError
from flakeboard.store.database import Database
from flakeboard.store.migration import VERSION_TABLE, alembic_config
from tests.support.databases import migrate
from tests.support.reports import report


def test_models_and_migrations_agree(backend):
    with backend.database.write() as tx:
        command.check(alembic_config(tx))  # raises, naming each difference


def test_a_database_from_a_newer_release_is_refused(backend, database_url):
    with backend.database.write() as tx:
        tx.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES ('9999')"))

    with pytest.raises(InvalidError, match="newer Flakeboard"):
        migrate(database_url)


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    file = tmp_path / "notes.db"
    file.write_text("my notes " * 100)

    with pytest.raises(InvalidError, match="not a database"):
        migrate(f"sqlite:///{file}")
    assert file.read_text() == "my notes " * 100


@pytest.mark.parametrize("url", ["flakeboard.db", "mysql://localhost/x", "sqlite://"])
def test_an_unusable_url_is_refused_with_examples(url):
    with pytest.raises(InvalidError, match=r"FLAKEBOARD_DATABASE_URL.*postgresql://"):
        Database(url)


def test_the_printed_location_holds_no_password():
    with closing(Database("postgres://team:hunter2@localhost/flakes?password=hunter2")) as database:
        assert database.location == "postgresql://team:***@localhost/flakes"


def test_many_uploads_at_once_are_all_stored(api):
    names = [f"test_{number}" for number in range(50)]

    def send(number):
        # Each brings the same new names in another order, which would deadlock writers that did not queue.
        return api.send(
            report(dict.fromkeys(names[number:] + names[:number], "fail")), run=number
        ).status_code

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(send, range(32))) == [201] * 32
    assert {test["attempts"]["failed"] for test in api.tests().values()} == {32}


def test_only_its_owner_can_read_a_new_sqlite_database(tmp_path):
    url = f"sqlite:///{tmp_path / 'data' / 'new.db'}"
    migrate(url)
    with closing(Database(url)) as database, database.write():
        modes = {file.name: file.stat().st_mode & 0o777 for file in (tmp_path / "data").iterdir()}
    assert modes == dict.fromkeys(["new.db", "new.db-wal", "new.db-shm"], 0o600)
