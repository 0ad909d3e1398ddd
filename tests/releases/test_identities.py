"""Tests that release 0.1.0 stored keep their ids, though their names are now read differently."""

import io

from fastapi.testclient import TestClient

from flakeboard.services.backend import open_backend
from flakeboard.services.backups import restore
from flakeboard.settings import Settings
from tests.support.api import ProjectApi
from tests.support.readings import case, suite, suites
from tests.support.reports import FIXTURES
from tests.support.servers import app_on

# Release 0.1.0's backup after one upload of `reports(0)`.
BACKUP = FIXTURES / "names-0.1.0.backup.gz"


def reports(n):
    browser = f"Chrome Headless 13{n}.0.1 (Linux x86_64)"
    uuid = f"f607da1{n}-3c4d-4e5f-8a9b-0c1d2e3f4a5b"
    names = [
        "gets localhost:8080",
        "gets localhost:9090",
        f"test_order[{uuid}]",
        f"gets {uuid} at localhost:8080",
    ]
    return [
        suite(case("Cart pays", classname=f"Chrome_Headless_13{n}_0_1_(Linux_x86_64).Cart"), name=browser),
        suites(suite(case("ships", classname=f"chrome.12{n}_0_59.linux.Cart"), name="Cart")),
        suite(*map(case, names[:: -1 if n else 1])),
    ]


def test_they_keep_their_ids_and_histories(empty_database_url):
    settings = Settings(database_url=empty_database_url)
    restore(settings, io.BytesIO(BACKUP.read_bytes()), replace=False)
    with open_backend(settings) as backend:
        api = ProjectApi(TestClient(app_on(backend), base_url="http://localhost"))
        before = {name: test["id"] for name, test in api.tests().items()}

        for n in (1, 2):
            files = [("report", ("report.xml", text)) for text in reports(n)]
            api.client.post(
                f"{api.path}/uploads?env=ci&started_at=2026-03-02", files=files
            ).raise_for_status()

        after = api.tests()
    assert len(before) == 6
    assert {name: test["id"] for name, test in after.items()} == before
    assert {test["attempts"]["passed"] for test in after.values()} == {3}
