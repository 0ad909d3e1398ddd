from datetime import datetime, timedelta, timezone

import pytest
from sqlalchemy import select

from flakeboard.domain.names import TestName
from flakeboard.store import projects
from flakeboard.store.results import identities
from flakeboard.store.tables.tests import tests

AT = datetime(2025, 3, 3, 12, tzinfo=timezone(timedelta(hours=2)))


@pytest.mark.parametrize("files", [[None], [None, None], ["a.py", "a.py"], ["a.py", None, "a.py"]])
def test_rows_are_stored_as_given_whether_or_not_their_values_are_equal(backend, files):
    names = {f"key {n}": TestName("", "shop\0", f"test_{n}", file) for n, file in enumerate(files)}
    with backend.database.write() as tx:
        project = projects.ensure_project(tx, "shop", AT).id
        identities.add_tests(tx, project, {"earlier": TestName("", "", "test_earlier")}, AT)

        ids = identities.add_tests(tx, project, names, AT)

        assert ids == identities.find_tests(tx, project, [*names, "unknown"])
        query = select(*tests.c["classname", "name", "file", "first_seen_at"])
        stored = [tuple(tx.execute(query.where(tests.c.id == ids[key])).one()) for key in names]
    assert stored == [("shop\ufffd", name.name, name.file, AT) for name in names.values()]
