import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cases import Triage
from tests.support.reports import report
from tests.support.servers import serving, until


@pytest.fixture
def servers(postgres, tmp_path_factory):
    """Started at the same moment on an empty database, so that both try to migrate it."""
    with postgres.database() as url, ThreadPoolExecutor() as pool:
        starting = [serving(tmp_path_factory.mktemp("server"), FLAKEBOARD_DATABASE_URL=url) for _ in range(2)]
        yield list(pool.map(lambda server: server.__enter__(), starting))
        for server in starting:
            server.__exit__(None, None, None)


def on_both(servers, times, action):
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(lambda number: action(servers[number % 2], number), range(times)))


def passes(servers):
    texts = (server.client.get("/metrics").text for server in servers)
    return sum(float(re.search(r"flakeboard_analysis_seconds_count (\S+)", text)[1]) for text in texts)


def test_uploads_to_both_make_one_run_with_each_shard_once(servers):
    def send(server, number):
        shard = report({"test_everywhere": "pass", f"test_{number // 2}": "pass"})
        return server.project("shards").send(shard, run="7").status_code

    assert sorted(on_both(servers, 16, send)) == [200] * 8 + [201] * 8
    (run,) = servers[0].project("shards").get("/runs")["items"]
    assert (len(run["uploads"]), len(servers[1].project("shards").tests())) == (8, 9)


def test_a_change_is_analysed_once_and_opens_one_case(servers):
    servers[0].project("once").run({"test_pay": "retry"})

    cases = on_both(servers, 12, lambda server, _: server.project("once").tests()["test_pay"]["case"])

    assert (set(cases), until(lambda: passes(servers))) == ({1}, 1)


def test_of_many_edits_to_one_version_exactly_one_wins_and_no_comment_is_lost(servers):
    triage = Triage(servers[0].project("edits"))
    case = triage.flake()
    path = f"{triage.api.path}/cases/{case['id']}"

    def assign(server, number):
        return server.client.patch(path, json={"assignee": f"team {number}", "version": case["version"]})

    statuses = [answer.status_code for answer in on_both(servers, 10, assign)]
    on_both(
        servers,
        10,
        lambda server, number: server.client.post(f"{path}/comments", json={"text": f"n{number}"}),
    )

    assert sorted(statuses) == [200] + [409] * 9
    assert triage.get(case["id"])["assignee"] == f"team {statuses.index(200)}"
    assert sum(event["kind"] == "comment" for event in triage.events(case["id"])) == 10
