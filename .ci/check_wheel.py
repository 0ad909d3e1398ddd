"""Installs Flakeboard and its light client outside the checkout, and uses them apart and together."""

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
REPORT = """<testsuite name="unit">
<testcase classname="shop" name="test_checkout_retries"><flakyFailure message="timed out"/></testcase>
</testsuite>"""
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        venv.create(folder)
        self.variables = {n: v for n, v in os.environ.items() if not n.startswith(("FLAKEBOARD", "PYTHON"))}
        self.variables |= {
            "FLAKEBOARD_DATABASE_URL": f"sqlite:///{folder}/check.db",
            "FLAKEBOARD_PROJECT": "shop",
            "XDG_STATE_HOME": str(folder),
        }

    def pip(self, *arguments: str | Path) -> None:
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--python", self.folder / "bin/python", *arguments], check=True)

    def install(self, wheel: Path) -> None:
        began, before = time.monotonic(), self._bytes()
        self.pip("install", "--constraint", CHECKOUT / "constraints.txt", wheel)
        print(f"{wheel.name}: {time.monotonic() - began:.1f} s, {(self._bytes() - before) / 1e6:.0f} MB")

    def _bytes(self) -> int:
        return sum(path.stat().st_size for path in (self.folder / "lib").rglob("*") if path.is_file())

    def run(self, *arguments: str, code: int = 0, program: str = "flakeboard") -> str:
        command = [self.folder / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True)
        assert done.returncode == code, done
        return done.stdout + done.stderr

    @contextmanager
    def serving(self) -> Iterator[str]:
        serve = [self.folder / "bin/flakeboard", "serve", "--port", "0"]
        with subprocess.Popen(
            serve, cwd=self.folder, env=self.variables, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                assert server.stdout is not None
                yield server.stdout.readline().split()[-1]
            finally:
                server.terminate()


def build(folder: Path) -> tuple[Path, Path]:
    """The full wheel is made from the sdist. The client's takes its files from the checkout."""
    command = [sys.executable, "-m", "build", "--quiet", "--outdir", folder]
    subprocess.run([*command, CHECKOUT], check=True)
    subprocess.run([*command, "--wheel", CHECKOUT / "app/flakeboard-client"], check=True)
    return next(folder.glob("flakeboard-*.whl")), next(folder.glob("flakeboard_client-*.whl"))


def fetch(url: str) -> str:
    with OPENER.open(url, timeout=120) as answer:
        return str(answer.read().decode())


def use_the_client(light: Environment, url: str) -> None:
    light.variables["FLAKEBOARD_URL"] = url
    (light.folder / "junit.xml").write_text(REPORT)
    (light.folder / "test_cart.py").write_text("def test_total():\n    assert 1 + 1 == 3\n")
    pytest = ["--", sys.executable, "-m", "pytest", "-p", "no:schemathesis", "test_cart.py"]
    light.run("--help")  # imports every command
    light.run("upload", "--strict", "--env", "ci", "junit.xml")
    assert "timed out" in light.run("why", "test_checkout_retries")
    assert "test_checkout_retries" in light.run("case", "list")
    light.run("quarantine", "list")
    assert "Stored" in light.run("run", "--gate", *pytest, code=1)
    assert "always_fails" in light.run("hunt", "test_cart.py::test_total", "--json", *pytest)
    for command in ("serve", "demo", "token list", "user list", "backup copy"):
        assert "needs the server" in light.run(*command.split(), code=1)


def read_the_board(url: str) -> None:
    board = fetch(f"{url}/projects/shop/board")
    assert "test_checkout_retries" in board, "the board does not show the flake"
    static_files = re.findall(r'"(/static/[^"#]+)', board)
    assert static_files, "the board links to no style or script"
    for path in static_files:
        fetch(url + path)


def use_both(full: Environment, client_wheel: Path) -> None:
    """The client comes last, as it would have to in order to overwrite anything."""
    full.pip("install", client_wheel)
    full.run("token", "list")
    full.pip("uninstall", "--yes", "flakeboard-client")
    full.run("-m", "flakeboard", "token", "list", program="python")


def main(folder: Path) -> None:
    wheel, client_wheel = build(folder)
    full, light = Environment(folder / "full"), Environment(folder / "light")
    full.install(wheel)
    light.install(client_wheel)
    with full.serving() as url:
        use_the_client(light, url)
        read_the_board(url)
    use_both(full, client_wheel)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    print("The light client reports to the installed server, which renders the board. They install together.")
