"""What every upload, gate or read asks must not get slower as a project's history grows."""

import pytest
from sqlalchemy import event, text

from flakeboard.domain.origin import Env
from flakeboard.store.batches import BATCH_SIZE
from flakeboard.store.results import tests, upload_lists, uploads
from flakeboard.store.triage import quarantines
from tests.support.databases import postgres_only, sqlite_only

pytestmark = pytest.mark.usefixtures("database_url")  # plans depend on what a database has held before


def steps_taken(backend, query):
    """SQLite's own count of the work, which is the same on every machine."""
    steps = []

    def count(connection, *_):
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)

    with backend.database.read() as tx:
        upload = uploads.get_upload(tx, 1, uploads.newest_upload_id(tx, 1)).upload
        event.listen(tx, "before_cursor_execute", count)
        query(tx, upload)
        tx.connection.driver_connection.set_progress_handler(None, 1)
    return len(steps)


@sqlite_only
@pytest.mark.parametrize(
    "query",
    [
        pytest.param(lambda tx, _: tests.joins(tx, 1), id="joins"),
        pytest.param(lambda tx, _: uploads.newest_upload_id(tx, 1), id="newest upload"),
        pytest.param(lambda tx, _: upload_lists.latest_uploads(tx, 1, Env.CI, 2), id="latest uploads"),
        pytest.param(lambda tx, upload: quarantines.earlier_on_branch(tx, 1, upload, 2), id="branch"),
        pytest.param(lambda tx, upload: quarantines.earlier_of_shard(tx, 1, upload, 2), id="shard"),
    ],
)
def test_a_query_costs_the_same_with_five_times_the_history(api, backend, query):
    def after_runs(count):
        for _ in range(count):
            api.run({f"test_{api.runs_sent}": "pass"})
        return steps_taken(backend, query)

    early = after_runs(5)

    assert 0 < after_runs(20) < 1.5 * early


@postgres_only
def test_adding_tests_reads_none_of_them_back(api, backend):
    counts = text(
        "SELECT n_tup_ins, seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'tests'"
    )
    added_and_read = []
    event.listen(backend.database.engine, "commit", lambda tx: added_and_read.extend(tx.execute(counts)))

    api.run({f"test_{number}": "pass" for number in range(BATCH_SIZE + 1)})

    assert max(added_and_read) == (BATCH_SIZE + 1, 0)


@postgres_only
def test_no_query_keeps_a_plan_from_when_its_table_was_small(backend):
    with backend.database.read() as tx:
        for _ in range(20):
            tests.get_names(tx, [1, 2])

        assert tx.scalars(text("SELECT statement FROM pg_prepared_statements")).all() == []
