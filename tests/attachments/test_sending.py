"""From the commands to a real server, and on to a browser."""

import json
import sys

import pytest

from flakeboard.client.delivery import UploadSender, UploadStatus
from flakeboard.probe.reporting import spool
from flakeboard.probe.reporting.config import ServerConfig
from tests.support.attachments import PNG, ZIP, attach, downloaded, listed, report_naming
from tests.support.browser import serious_violations
from tests.support.checkouts import call, checkout, laptop, write
from tests.support.receivers import RECEIPT, receiving, refusal
from tests.support.servers import serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    database = f"sqlite:///{folder}/test.db"
    with serving(folder, FLAKEBOARD_DATABASE_URL=database, FLAKEBOARD_MAX_ATTACHMENT_BYTES="1000") as started:
        yield started


@pytest.fixture
def repo(tmp_path, monkeypatch):
    folder = checkout(tmp_path / tmp_path.name)
    write(folder, {"log.txt": "the log", "video.webm": "x" * 1001})
    (folder / "junit.xml").write_bytes(report_naming("video.webm", "log.txt"))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return folder


def deliver(sender, repo, run="1"):
    return sender.deliver([("junit.xml", repo / "junit.xml")], {"env": "ci", "run": run}, lambda _: None)


def stopped_courier(url, project):
    """One that spools."""
    sender = UploadSender(ServerConfig(url, project))
    sender.stop()
    return sender


def test_run_sends_what_fits_and_warns_of_the_rest(server, repo, tmp_path):
    (repo / "junit.xml").rename(repo / "draft")
    command = sys.executable, "-S", "-c", "import os; os.rename('draft', 'junit.xml')"

    done = call(
        repo, laptop(tmp_path, server.url), "run", "--json", "--strict", "--report", "*.xml", "--", *command
    )

    answer = json.loads(done.stdout)
    assert (done.returncode, answer["uploads"][0]["attachments"]) == (0, 1)
    assert (
        "The attachment 'video.webm' was left out. An attachment may have 1,000 bytes. "
        "Raise FLAKEBOARD_MAX_ATTACHMENT_BYTES on the server."
    ) in answer["warnings"]
    assert downloaded(server.project(repo.name)) == [{"log.txt": b"the log"}]


def test_files_make_no_difference_to_what_is_a_duplicate(server, repo):
    sender = UploadSender(ServerConfig(server.url, repo.name))
    deliver(sender, repo)
    write(repo, {"log.txt": "a later run's", "video.webm": "short"})

    again = deliver(sender, repo)

    assert (again.status, again.attached.sent) == (UploadStatus.DUPLICATE, 1)
    assert downloaded(server.project(repo.name)) == [{"log.txt": b"the log", "video.webm": b"short"}]


def test_the_spool_keeps_the_files_as_they_were_and_never_at_the_cost_of_results(server, repo, monkeypatch):
    monkeypatch.setattr(spool, "MOST_BYTES", 2000)
    sender = stopped_courier(server.url, repo.name)
    for run, size in (("1", 1000), ("2", 1000), ("3", 2000)):
        write(repo, {"log.txt": f"run {run}", "video.webm": "x" * size})
        held = deliver(sender, repo, run)
    write(repo, {"log.txt": "a later run's"})

    flushed = UploadSender(ServerConfig(server.url, repo.name)).flush(float("inf"))

    assert (flushed.sent, [*held.attached.left_out.values()]) == (3, [["video.webm"]])
    assert downloaded(server.project(repo.name)) == [
        {"log.txt": b"run 3"},
        {"log.txt": b"run 2", "video.webm": b"x" * 1000},
        {},
    ]
    assert [path for path in sender.spool.folder.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    ("answer", "warning", "waiting"),
    [
        (refusal(404), "too old", 0),
        (refusal(403), "too old", 0),  # what 0.1.0 says to an upload token
        ((200, {"paths": 1}, {}), "not as Flakeboard does", 0),
        (refusal(503), "", 2),
    ],
)
def test_the_results_stand_when_the_server_takes_no_files(repo, answer, warning, waiting):
    with receiving() as receiver:
        answer_every_read(receiver, answer)
        sender = UploadSender(ServerConfig(receiver.url, "shop"))
        delivery = deliver(sender, repo)

    assert (delivery.status, delivery.problem) == (UploadStatus.STORED, None)
    assert warning in "".join(delivery.attached.warnings)
    assert sum(len(spool.attachments_of(entry)) for entry in sender.spool.entries()) == waiting


def answer_every_read(receiver, answer):
    class Handler(receiver.RequestHandlerClass):
        def do_GET(self):  # noqa: N802
            self._answer(*answer)

    receiver.RequestHandlerClass = Handler
    receiver.answers = [(201, RECEIPT | {"attempts": {"passed": 0, "failed": 1, "skipped": 0}}, {})]


def test_a_browser_shows_the_picture_and_saves_the_rest(server, page):
    api = server.project("shown")
    attach(api, {"shot.png": PNG, "page.html": b"<script>document.title = 'ran'</script>", "trace.zip": ZIP})
    page.goto(f"{server.url}{api.pages}/tests/{api.tests()['test_pay']['id']}")

    picture = page.locator(".pictures img")
    picture.scroll_into_view_if_needed()
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") == 1
    assert serious_violations(page) == []

    _, html, trace = listed(api)[0]
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download trace.zip").click()
    assert trace["command"].endswith(f"/{saved.value.suggested_filename}")
    with page.expect_download() as saved:
        page.evaluate("url => { location.href = url }", html["url"])
    assert (saved.value.suggested_filename, page.title() == "ran") == ("page.html", False)
