"""Real worker processes: what they do, and what happens when they die."""

import errno
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.process import BaseProcess
from queue import Queue

import psutil
import pytest
from sqlalchemy import update

from flakeboard.domain.errors import NotFoundError, UnavailableError
from flakeboard.services.analysis import scheduler
from flakeboard.services.analysis.scheduler import Scheduler, Turn, running_workers
from flakeboard.services.projects import get_project
from flakeboard.services.removal import delete_project
from flakeboard.services.workers import WorkerDiedError, WorkerPool
from flakeboard.store.database import Lock
from flakeboard.store.tables.projects import projects
from tests.support.api import ProjectApi
from tests.support.cases import Triage
from tests.support.databases import postgres_only, sqlite_only
from tests.support.forking import FLAKEBOARD
from tests.support.reports import report
from tests.support.servers import serving, until, workers_of

pytestmark = pytest.mark.usefixtures("database_url")  # a scheduler may outlast its test by a moment


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_pool_reuses_its_process_explains_a_bug_and_replaces_one_that_dies():
    with closing(WorkerPool(os.getpid, 1)) as pool:
        first = pool.call(int, topic="shop")
        assert os.getpid() != first == pool.call(int, topic="mail")
        with pytest.raises(RuntimeError, match=r"(?s)Traceback.*TypeError"):
            pool.call(len, topic="shop")
        with pytest.raises(WorkerDiedError):
            pool.call(os._exit, topic="shop")
        assert (second := pool.call(int, topic="shop")) != first
    assert not psutil.pid_exists(second)


def test_a_process_that_cannot_start_is_explained(monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr(BaseProcess, "start", refuse)
    with pytest.raises(UnavailableError, match="could be started: Cannot allocate memory"):
        WorkerPool(os.getpid, 1)


@sqlite_only
def test_workers_analyse_what_nobody_asks_for_and_again_after_an_upgrade(api, backend):
    api.run({"test_pay": "retry"})
    api.tests()
    with backend.database.write() as tx:
        tx.execute(update(projects).values(analysed_by="0.0.1"))
    before = get_project(backend, "shop").analysed_version

    with running_workers(backend):
        until(lambda: get_project(backend, "shop").analysed_version == before + 1)
        api.run({"test_pay": "retry"})
        until(lambda: get_project(backend, "shop").analysed_version == before + 2)
        assert api.tests()["test_pay"]["attempts"]["failed"] == 2


@pytest.mark.parametrize(("last_change", "due_from"), [(0, 0.5), (3, 3.5), (9.9, 10)])
def test_a_pass_waits_for_the_end_of_a_burst_but_never_for_ever(last_change, due_from):
    turn = Turn(version=1, since=0, changed_at=last_change)

    assert (turn.is_due(due_from - 0.01), turn.is_due(due_from)) == (False, True)


@contextmanager
def scheduling(backend, monkeypatch, before_pass):
    """A scheduler whose passes run in this process, each after a call with its project's name."""
    analyse = scheduler.analyse_unless_taken

    def watched(backend, project):
        before_pass(project.name)
        return analyse(backend, project)

    monkeypatch.setattr(scheduler, "analyse_unless_taken", watched)
    with closing(Scheduler(backend)) as started:
        yield lambda name: started.when_analysed(get_project(backend, name))


@sqlite_only
@pytest.mark.parametrize("settings_overrides", [{"workers": 1}])
def test_projects_take_turns_however_many_wait_for_one(api, backend, monkeypatch):
    begun, may_go_on, small = Queue(), Queue(), ProjectApi(api.client, "small")
    small.run({"test_mail": "pass"})
    small.tests()
    api.run({"test_pay": "pass"})
    with scheduling(backend, monkeypatch, lambda name: (begun.put(name), may_go_on.get())) as wait_for:
        order = [begun.get()]
        small.run({"test_mail": "pass"})
        readers = [wait_for("small")]
        for _ in range(20):
            api.run({"test_pay": "pass"})
            readers.append(wait_for("shop"))
        may_go_on.put(None)
        may_go_on.put(None)

        assert not any(reader.result(120).stale for reader in readers)
    assert [*order, *begun.queue] == ["shop", "small"]


@sqlite_only
def test_a_project_whose_pass_always_kills_its_worker_harms_no_other(api, backend, monkeypatch):
    def die_on_shop(name):
        if name == "shop":
            raise WorkerDiedError

    for name in ("shop", "mail"):
        ProjectApi(api.client, name).run({"test_pay": "retry"})
    with scheduling(backend, monkeypatch, die_on_shop) as wait_for:
        with pytest.raises(UnavailableError, match="its worker died"):
            wait_for("shop").result(120)
        assert not wait_for("mail").result(120).stale
    assert "out of memory" in get_project(backend, "shop").analysis_error


@sqlite_only
def test_a_reader_hears_that_its_project_was_deleted(api, backend, monkeypatch):
    api.run({"test_pay": "pass"})
    project, deleting = get_project(backend, "shop"), Queue()
    with scheduling(backend, monkeypatch, lambda _: deleting.get()) as wait_for:
        reader = wait_for("shop")
        delete_project(backend, project, "shop")
        deleting.put(None)

        assert isinstance(reader.exception(120), NotFoundError)


@postgres_only
def test_a_worker_killed_in_mid_pass_is_replaced_and_nothing_counts_twice(unforked_server, backend):
    server = unforked_server
    api = server.project()
    with ThreadPoolExecutor() as pool, ExitStack() as holding_the_project:
        with backend.database.exclusively(Lock.ANALYSIS, 1):
            api.run({"test_pay": "retry"})
            tx = holding_the_project.enter_context(backend.write(get_project(backend, "shop")))
        reading = pool.submit(api.tests)
        until(lambda: tx.exec_driver_sql("SELECT count(*) FROM pg_locks WHERE NOT granted").scalar())
        for worker in (killed := workers_of(server.process)):
            worker.kill()
        until(lambda: all(map(has_ended, killed)))

    test = reading.result()["test_pay"]
    assert (test["attempts"]["failed"], test["verdict"], len(api.get("/cases")["items"])) == (1, "flaky", 1)


@sqlite_only
def test_workers_outlive_a_signal_to_the_group_but_not_a_killed_server(unforked_server):
    server = unforked_server
    server.project().run({"test_pay": "pass"})
    server.project().tests()
    workers = workers_of(server.process)
    for worker in workers:
        worker.send_signal(signal.SIGTERM)
    server.project().run({"test_pay": "retry"})
    server.project().tests()
    assert [has_ended(worker) for worker in workers] == [False, False]
    children = psutil.Process(server.process.pid).children(recursive=True)

    server.process.kill()

    assert until(lambda: all(map(has_ended, children)))


@postgres_only
def test_the_worker_command_analyses_for_other_machines(api, backend, database_url):
    api.run({"test_pay": "retry"})
    environ = os.environ | {"FLAKEBOARD_DATABASE_URL": database_url}
    with subprocess.Popen([*FLAKEBOARD, "worker"], env=environ, stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: not get_project(backend, "shop").stale)
        finally:
            process.terminate()

    assert process.returncode == 0


def test_the_worker_command_refuses_sqlite_with_the_remedy():
    ended = subprocess.run([*FLAKEBOARD, "worker"], capture_output=True, text=True)

    assert (ended.returncode, "FLAKEBOARD_WORKERS" in ended.stderr) == (1, True)


def test_it_works_behind_pgbouncer_in_transaction_mode(postgres, tmp_path):
    with (
        postgres.database() as direct,
        postgres.behind_pgbouncer(direct) as url,
        serving(tmp_path, FLAKEBOARD_DATABASE_URL=url) as server,
        ThreadPoolExecutor(8) as pool,
    ):

        def send_and_read(number):
            api = server.project(f"team{number % 3}")
            api.send(report({f"test_{each}": "retry" for each in range(3)}), run=number).raise_for_status()
            return len(api.tests())

        assert list(pool.map(send_and_read, range(24))) == [3] * 24
        assert Triage(server.project()).flake()["stage"] == "detected"
    assert server.log.read_text() == ""


def slow_pid(pid):
    sum(range(5_000_000))
    return pid


def test_a_project_that_is_costly_to_load_keeps_its_process_to_itself():
    with closing(WorkerPool(os.getpid, 2)) as pool:
        large = pool.call(slow_pid, topic="large")
        small = {pool.call(int, topic=topic) for topic in ("shop", "mail", "shop", "docs")}

        assert (len(small), large in small, pool.call(int, topic="large")) == (1, False, large)


@sqlite_only
def test_workers_start_where_the_temporary_folder_is_too_deep_for_a_socket(database_url, tmp_path):
    (deep := tmp_path / ("x" * 110)).mkdir()
    with serving(
        tmp_path, program=FLAKEBOARD, FLAKEBOARD_DATABASE_URL=database_url, TMPDIR=str(deep)
    ) as server:
        server.project().run({"test_pay": "retry"})

        assert server.project().tests()["test_pay"]["verdict"] == "flaky"
