"""A real server process, and the requests that are timed on it."""

import re
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import psycopg

from benchmarks.scale.filling import NAME
from benchmarks.scale.simulation import Project
from tests.support.cases import DIAGNOSIS
from tests.support.forking import FLAKEBOARD
from tests.support.servers import Server, serving

COMMAND = str(Path(sysconfig.get_path("scripts"), "flakeboard"))
LONGEST_REQUEST_SECONDS = 600


@dataclass(frozen=True)
class Upload:
    parameters: dict[str, str]
    report: bytes


def uploads_of(project: Project, run: int) -> list[Upload]:
    found = []
    for shard in project.run(run):
        known = {name: value for name, value in asdict(shard.origin).items() if value not in (None, ())}
        parameters = {name: ",".join(v) if isinstance(v, tuple) else str(v) for name, v in known.items()}
        found.append(Upload(parameters, project.report(shard)))
    return found


@dataclass(frozen=True)
class Site:
    """One project on a server. What returns a float gives its seconds, and raises unless it succeeded."""

    server: Server
    database_url: str
    project: str = NAME

    def upload(self, upload: Upload) -> float:
        return self._timed(201, "POST", "/uploads", params=upload.parameters, content=upload.report)

    def fresh_verdicts(self) -> float:
        """An API read waits for an analysis that covers every upload so far."""
        return self._timed(200, "GET", "/tests?verdict=flaky&limit=100")

    def job(self, upload: Upload) -> float:
        """The requests of `flakeboard upload`, which sends a report and then asks what is new."""
        return self._send_and_ask(upload, "GET", "/findings/new?complete=false&since_upload={}")

    def gate(self, upload: Upload) -> float:
        return self._send_and_ask(upload, "POST", "/uploads/{}/judgement")

    def _send_and_ask(self, upload: Upload, method: str, path: str) -> float:
        start = time.perf_counter()
        stored = self._request(201, "POST", "/uploads", params=upload.parameters, content=upload.report)
        self._request(200, method, path.format(stored.json()["id"]))
        return time.perf_counter() - start

    def run_command(self, upload: Upload) -> None:
        """At the lowest priority, since it stands for a job on another machine."""
        options = [
            "--no-dirty" if name == "dirty" else f"--{name.replace('_', '-')}={value}"
            for name, value in upload.parameters.items()
        ]
        destination = f"--server={self.server.url}", f"--project={self.project}"
        with TemporaryDirectory(prefix="flakeboard-bench-") as folder:
            Path(folder, "junit.xml").write_bytes(upload.report)
            subprocess.run(
                ["nice", "-n19", COMMAND, "upload", "junit.xml", "--strict", *destination, *options],
                cwd=folder,
                env={"HOME": folder, "PATH": "/usr/bin:/bin"},
                stdout=subprocess.DEVNULL,
                check=True,
            )

    def claim(self, case: int, fix_commit: str) -> float:
        edit = DIAGNOSIS | {"stage": "verifying", "fix_commit": fix_commit}
        return self._timed(200, "PATCH", f"/cases/{case}", json=edit)

    def page(self, path: str) -> float:
        start = time.perf_counter()
        self.server.client.get(f"/projects/{self.project}{path}").raise_for_status()
        return time.perf_counter() - start

    def read(self, path: str) -> Any:
        return self._request(200, "GET", path).json()

    def peak_megabytes(self) -> float:
        """The sum of the peaks of the server and its workers. A page that several share counts once."""
        server = psutil.Process(self.server.process.pid)
        total = 0
        for each in (server, *server.children(recursive=True)):
            [peak] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{each.pid}/status").read_text())
            now = each.memory_full_info()
            total += int(peak) * 1024 - (now.rss - now.pss)
        return total / 1e6

    def bytes_on_disk(self) -> int:
        if self.database_url.startswith("sqlite"):
            file = Path(self.database_url.removeprefix("sqlite:///"))
            return sum(each.stat().st_size for each in file.parent.glob(f"{file.name}*"))
        with psycopg.connect(self.database_url) as connection:
            [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
        return int(size)

    def _timed(self, expected: int, method: str, path: str, **content: Any) -> float:
        start = time.perf_counter()
        self._request(expected, method, path, **content)
        return time.perf_counter() - start

    def _request(self, expected: int, method: str, path: str, **content: Any) -> Any:
        answer = self.server.client.request(method, f"/api/v1/projects/{self.project}{path}", **content)
        if answer.status_code != expected:
            raise RuntimeError(f"{method} {path} answered {answer.status_code}: {answer.text[:500]}")
        return answer


@contextmanager
def running_site(database_url: str) -> Iterator[Site]:
    with (
        TemporaryDirectory(prefix="flakeboard-bench-") as folder,
        serving(Path(folder), program=FLAKEBOARD, FLAKEBOARD_DATABASE_URL=database_url) as server,
    ):
        server.client.timeout = LONGEST_REQUEST_SECONDS
        server.client.get("/healthz").raise_for_status()
        yield Site(server, database_url)
