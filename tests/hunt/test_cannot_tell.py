"""A hunt claims only what it tested."""

import socketserver
import sys
import threading

import pytest

from flakeboard.domain.hunts.conclusions import unexplained
from flakeboard.runner.hunt import hunting
from flakeboard.runner.hunt.archive import LocalStore
from tests.support.hunting import step

FAILS = '<testcase classname="Cart" name="pays"><failure/></testcase>'


def hunt(checkout, test, **options):
    return hunting.hunt(checkout.adapter(test, **options), LocalStore(checkout.environ, "shop"))


@pytest.fixture
def port():
    """Of a server that hangs up at once, as a spoilt one might."""
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.fixture
def only_our_server(port, monkeypatch):
    """Other tests' servers may be busy while these run."""
    monkeypatch.setattr("flakeboard.runner.hunt.servers.listening_ports", lambda: [port])


def connects(port):
    return (
        sys.executable,
        "-IS",
        "-c",
        f"import socket; socket.create_connection(('127.0.0.1', {port})).recv(1); 1/0",
    )


@pytest.mark.parametrize(
    ("beside", "finding"),
    [
        ('<testcase classname="Cart" name="adds"/>', "cannot_tell"),
        ('<testcase classname="Cart" name="adds"><skipped/></testcase>', "always_fails"),
    ],
    ids=["another test ran", "the others were skipped"],
)
def test_failing_among_other_tests_is_not_failing_alone(checkout, only_our_server, beside, finding):
    writes = ("sh", "-c", f"echo '<testsuite>{beside}{FAILS}</testsuite>' > out.xml; exit 1")

    found = hunt(checkout, "pays", command=writes, reports=("out.xml",))

    found.check()
    assert (found.finding, found.ran_alone) == (finding, finding == "always_fails")
    assert ("the command runs 1 other test" in found.summary) is (finding == "cannot_tell")


@pytest.mark.parametrize(
    ("command", "finding"),
    [
        (("false", "jest"), "cannot_tell"),
        (("false", "run", "test:unit"), "cannot_tell"),
        (("false",), "always_fails"),
    ],
)
def test_without_a_report_nothing_is_said_of_running_alone(checkout, only_our_server, command, finding):
    found = hunt(checkout, "pays", command=command)

    assert found.finding == finding
    assert "cannot tell whether another test is the cause" in found.summary
    assert "alone" not in found.summary


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows closed connections to any user")
def test_a_server_that_was_already_listening_is_noticed_for_any_command(checkout, only_our_server, port):
    found = hunt(checkout, "pays", command=connects(port))

    assert (found.finding, found.recipe) == ("cannot_tell", None)
    assert f"localhost:{port}, which was already listening" in found.summary


def test_the_probe_notices_it_for_pytest(checkout, port):
    checkout.write(
        test_a=f"import socket\ndef test_it(): assert socket.create_connection(('127.0.0.1', {port})).recv(1)"
    )
    adapter = checkout.adapter("test_a.py::test_it")
    runner = hunting.experiment_runner(adapter)
    runner.run(step())

    assert adapter.qualify(unexplained(runner)).finding == "cannot_tell"
