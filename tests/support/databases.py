"""Real, throw-away databases: a SQLite file, and a Postgres server that the tests start themselves."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
from sqlalchemy import event

from flakeboard.services.backend import open_backend
from flakeboard.settings import Settings
from flakeboard.store.database import Database
from flakeboard.store.tables import whole_schema
from tests.support.requirements import lacking


def postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        lacking("Postgres", "Run `apt-get install postgresql` or `brew install postgresql`.")
    return Path(initdb).resolve().parent


class Postgres:
    """Listens only on a socket in its own folder, so it can collide with nothing."""

    def __init__(self, folder, fsync="off"):
        self.programs = postgres_programs()
        self.fsync = fsync
        self.folder = folder
        self.numbers = itertools.count()
        # Postgres refuses to run as root.
        self.identity = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if self.identity:
            shutil.chown(folder, "nobody")
        initdb = [self.programs / "initdb", "data", "--no-sync", "-U", "tests", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-locale"], cwd=folder, check=True, capture_output=True, **self.identity)
        self.version = int((folder / "data/PG_VERSION").read_text())

    def start(self):
        settings = ["-c", "listen_addresses=", "-c", f"fsync={self.fsync}", "-c", "log_min_messages=log"]
        self.process = subprocess.Popen(
            [self.programs / "postgres", "-D", "data", "-k", self.folder, "-p", "5432", *settings],
            cwd=self.folder,
            stderr=subprocess.PIPE,
            text=True,
            **self.identity,
        )
        said = []
        for line in self.process.stderr:
            said.append(line)
            if "ready to accept connections" in line:
                # Something has to keep the pipe empty from here on.
                self.drain = subprocess.Popen(["cat"], stdin=self.process.stderr, stdout=subprocess.DEVNULL)
                self.process.stderr.close()
                return
        raise AssertionError(f"Postgres ended before it was ready:\n{''.join(said)}")

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
        self.drain.wait()

    @contextmanager
    def frozen(self):
        """It keeps its connections open, and answers on none."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        for child in (children := server.children()):
            with suppress(psutil.NoSuchProcess):
                child.suspend()
        try:
            yield
        finally:
            for process in (*children, server):
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    @contextmanager
    def behind_pgbouncer(self, url):
        """The URL of the same database through a pool that hands each transaction another connection."""
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            lacking("PgBouncer", "Run `apt-get install pgbouncer` or `brew install pgbouncer`.")
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={self.folder} port=5432 user=tests\n"
            f"[pgbouncer]\nunix_socket_dir = {self.folder}\nlisten_port = 6432\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\nlog_connections = 0\nlog_disconnections = 0\n"
        )
        with subprocess.Popen(
            [program, "pgbouncer.ini"], cwd=self.folder, stderr=subprocess.PIPE, text=True, **self.identity
        ) as process:
            try:
                assert any("process up" in line for line in process.stderr)
                yield url.replace("port=5432", "port=6432")
            finally:
                process.kill()

    def url(self, name):
        return f"postgresql://tests@/{name}?host={self.folder}&port=5432"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def create(self, name, template):
        strategy = "STRATEGY FILE_COPY" if self.version >= 15 else ""  # which earlier ones always use
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template} {strategy}")

    @contextmanager
    def database(self, template="template1"):
        name = f"db{next(self.numbers)}"
        self.create(name, template)
        yield self.url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running_postgres(fsync="off"):
    # Not pytest's own folder, which only its owner may enter and whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="flakeboard-pg-") as folder:
        server = Postgres(Path(folder), fsync)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def migrate(url):
    with open_backend(Settings(database_url=url)):
        pass


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        server.execute("CREATE DATABASE migrated")
        migrate(server.url("migrated"))
        yield server


@pytest.fixture(scope="session")
def migrated_sqlite_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("sqlite") / "migrated.db"
    migrate(f"sqlite:///{file}")
    return file


@pytest.fixture(params=["sqlite", "postgres"])
def database_kind(request):
    return request.param


@pytest.fixture
def empty_database_url(database_kind, request, tmp_path):
    if database_kind == "sqlite":
        yield f"sqlite:///{tmp_path}/empty.db"
    else:
        with request.getfixturevalue("postgres").database() as url:
            yield url


@pytest.fixture
def database_url(database_kind, request, tmp_path):
    """A copy of a database that the real migrations built."""
    if database_kind == "sqlite":
        shutil.copy(request.getfixturevalue("migrated_sqlite_file"), tmp_path / "flakeboard.db")
        yield f"sqlite:///{tmp_path}/flakeboard.db"
    else:
        with request.getfixturevalue("postgres").database(template="migrated") as url:
            yield url


class ReusedSqlite:
    """One engine for many tests, since each new one compiles every query again."""

    def __init__(self, template):
        self.template = template
        self.url = f"sqlite:///{template.with_name('reused.db')}"
        self.database = Database(self.url)

    def reset(self):
        self.database.close()
        for ending in ("-wal", "-shm"):
            Path(f"{self.database.file}{ending}").unlink(missing_ok=True)
        shutil.copy(self.template, self.database.file)


class ReusedPostgres:
    """Emptying a database and keeping its connections takes a tenth of the time of making another."""

    # Changes with any change of the schema, even one that drops a table and makes it again.
    _SCHEMA = """
        SELECT oid, relname, relnatts, relchecks, relhastriggers FROM pg_class
        WHERE relnamespace = 'public'::regnamespace ORDER BY oid"""

    def __init__(self, server):
        self.server, self.url = server, server.url("reused")
        self.database = Database(self.url)
        self._create()

    def _create(self):
        self.server.create("reused", "migrated")
        self._schema = self._execute(self._SCHEMA)

    def _execute(self, statement):
        with self.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def reset(self):
        if self._execute(self._SCHEMA) != self._schema:
            self.database.close()
            self.server.execute("DROP DATABASE reused WITH (FORCE)")
            self._create()
            return
        sizes = (f"SELECT '{name}' WHERE pg_relation_size('{name}') > 0" for name in whole_schema().tables)
        if used := [name for (name,) in self._execute(" UNION ALL ".join(sizes))]:
            deletions = "".join(f"DELETE FROM {name};" for name in used)
            self._execute(f"SET LOCAL session_replication_role = replica; {deletions}")  # in any order
            self._execute(f"VACUUM {', '.join(used)}")  # or the order of rows would depend on earlier tests
        self._execute("SELECT setval(seqrelid, seqstart, false) FROM pg_sequence")


@pytest.fixture(scope="session")
def reused_sqlite(migrated_sqlite_file):
    reused = ReusedSqlite(migrated_sqlite_file)
    with closing(reused.database):
        yield reused


@pytest.fixture(scope="session")
def reused_postgres(postgres):
    reused = ReusedPostgres(postgres)
    with closing(reused.database):
        yield reused


# For tests to which the kind of database makes no difference, such as those of a browser or a command.
sqlite_only = pytest.mark.parametrize("database_kind", ["sqlite"])
postgres_only = pytest.mark.parametrize("database_kind", ["postgres"])


@contextmanager
def recorded_queries(backend):
    statements = []

    def record(connection, cursor, statement, *_):
        if not statement.startswith("BEGIN"):
            statements.append(statement)

    event.listen(backend.database.engine, "before_cursor_execute", record)
    yield statements
    event.remove(backend.database.engine, "before_cursor_execute", record)
