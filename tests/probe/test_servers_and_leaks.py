import socket

import pytest

from flakeboard.probe.observer.surroundings import ports_in_netstat


def test_only_a_server_that_the_run_did_not_start_is_recorded(workspace):
    with socket.create_server(("127.0.0.1", 0)) as shared:
        port = shared.getsockname()[1]
        session = workspace.pytest(
            source=f"""
            import asyncio, socket, pytest

            def test_shared():
                socket.create_connection(("127.0.0.1", {port})).close()

            def test_shared_from_asyncio():
                async def visit():
                    _, writer = await asyncio.open_connection("127.0.0.1", {port})
                    writer.close()
                asyncio.run(visit())

            def test_own():
                with socket.create_server(("127.0.0.1", 0)) as server:
                    socket.create_connection(server.getsockname()).close()

            def test_refused():
                with socket.socket() as closed, pytest.raises(OSError):
                    closed.bind(("127.0.0.1", 0))
                    socket.create_connection(closed.getsockname())
            """
        )
    visit = {"servers": [f"localhost:{port}"]}
    assert session.code == 0
    assert session.records == {
        "test_shared": visit,
        "test_shared_from_asyncio": visit,
        "test_own": {},
        "test_refused": {},
    }


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")
def test_a_unix_socket_is_shared_if_it_is_older_than_the_run(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as shared:
        shared.bind("shared.sock")
        shared.listen()
        session = workspace.pytest(
            source="""
            import socket

            def test_it():
                with socket.socket(socket.AF_UNIX) as own:
                    own.bind("own.sock")
                    own.listen()
                    for path in ("own.sock", "shared.sock"):
                        with socket.socket(socket.AF_UNIX) as client:
                            client.connect(path)
            """
        )
    assert session.records["test_it"] == {"servers": ["unix:shared.sock"]}


def test_listening_ports_are_read_from_netstat_on_macos_and_windows():
    listing = """
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp4       0      0  127.0.0.1.50000        127.0.0.1.5432         ESTABLISHED
udp4       0      0  *.5353                 *.*
  TCP    0.0.0.0:135            0.0.0.0:0              LISTENING
  TCP    [::]:445               [::]:0                 ABHÖREN
  TCP    127.0.0.1:50001        127.0.0.1:135          ESTABLISHED
"""
    assert ports_in_netstat(listing) == [135, 445, 5432]


def test_only_what_a_test_itself_leaves_changed_is_a_leak(workspace):
    session = workspace.pytest(
        env={"DOOMED": "1"},
        source="""
        import os, pytest

        @pytest.fixture(scope="module")
        def configured():
            os.environ["OF_THE_MODULE"] = "1"
            yield
            del os.environ["OF_THE_MODULE"]

        @pytest.fixture
        def careless():
            os.environ["OF_A_FIXTURE"] = "1"

        def test_sets(): os.environ["TOKEN"] = "the-" + "secret-value"
        def test_deletes(): del os.environ["DOOMED"]
        def test_restores(monkeypatch, tmp_path): monkeypatch.setenv("X", "1"); monkeypatch.chdir(tmp_path)
        def test_wide_setup(configured): pass
        def test_fixture(careless): pass
        def test_moves(tmp_path): os.chdir(tmp_path)
        def test_wide_teardown(): pass
        """,
    )
    assert {name: record["leaked"] for name, record in session.records.items() if record} == {
        "test_sets": ["$TOKEN"],
        "test_deletes": ["$DOOMED"],
        "test_fixture": ["$OF_A_FIXTURE"],
        "test_moves": ["working directory"],
    }
    assert b"secret-value" not in session.reports[0]
    assert str(workspace.home.parent).encode() not in session.reports[0]
