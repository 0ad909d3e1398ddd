"""The benchmark writes to the tables itself, so it must keep up with them."""

import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np

from benchmarks.scale.filling import NAME, fill
from benchmarks.scale.simulation import Project
from flakeboard.services.backend import open_backend
from flakeboard.services.ingest import ingest
from flakeboard.settings import Settings
from flakeboard.store.results import texts, uploads
from tests.support.databases import postgres_programs

RUNS = 10  # with retries, the probe, and two days' renames


def stored(backend):
    with backend.database.read() as tx:
        names = dict(tx.exec_driver_sql("SELECT id, name FROM tests").all())
        ids = range(1, 100)
        signatures, observations = texts.signature_texts(tx, ids), texts.observation_texts(tx, ids)
        facts, records = uploads.get_uploads(tx, ids), uploads.probe_records(tx, ids)

        def listed(column, meanings=None):
            values = [] if column is None else np.asarray(column).tolist()
            return [meanings.get(value) for value in values] if meanings else values

        return [
            (
                facts[upload].upload.origin,
                facts[upload].upload.producers,
                facts[upload].contents.attempts,
                records.get(upload),
                listed(each.test, names),
                listed(each.signature, signatures),
                listed(each.observation, observations),
                *map(listed, (each.outcome, each.retry, each.seconds, each.assertions)),
            )
            for upload, each in uploads.load_attempts(tx, ids)
        ]


def test_a_filled_history_is_what_uploading_its_reports_gives(tmp_path):
    project = Project(tests=200, flakes=40, shards=2, runs_a_day=4)
    fill(tmp_path / "filled.db", project, RUNS)
    with (
        open_backend(Settings(database_url=f"sqlite:///{tmp_path}/filled.db")) as filled,
        open_backend(Settings(database_url=f"sqlite:///{tmp_path}/uploaded.db")) as uploaded,
    ):
        for shard in (shard for run in range(RUNS) for shard in project.run(run)):
            ingest(uploaded, NAME, shard.origin, [("junit.xml", BytesIO(project.report(shard)))])

        assert len(stored(filled)) == 2 * RUNS
        assert stored(filled) == stored(uploaded)


def test_the_benchmark_measures_a_shrunk_scenario():
    postgres_programs()  # skips where there are none. The history is built on SQLite, so this uses both
    options = ["--scenario=busy", "--database=postgres", "--scale=0.01"]

    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.scale", *options],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert "| Pages in a flood, p95 | ≤ 100 ms |" in done.stdout
