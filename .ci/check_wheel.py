"""Builds the wheel from the sdist, installs it outside the checkout, uploads a report and reads the board."""

import os
import re
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
REPORT = """<testsuite name="unit">
<testcase classname="shop" name="test_checkout_retries"><flakyFailure message="timed out"/></testcase>
</testsuite>"""
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def install(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "build", "--quiet", "--outdir", folder, CHECKOUT], check=True)
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / "bin"
    (wheel,) = folder.glob("*.whl")
    pip = [programs / "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--constraint", CHECKOUT / "constraints.txt", wheel], check=True)
    return programs / "flakeboard"


def fetch(url: str) -> str:
    with OPENER.open(url, timeout=120) as answer:
        return str(answer.read().decode())


def use(flakeboard: Path, folder: Path) -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("FLAKEBOARD", "PYTHON"))}
    env |= {"FLAKEBOARD_DATABASE_URL": f"sqlite:///{folder}/check.db", "XDG_STATE_HOME": str(folder)}
    (folder / "junit.xml").write_text(REPORT)
    serve = [str(flakeboard), "serve", "--port", "0"]
    with subprocess.Popen(serve, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            url = server.stdout.readline().split()[-1]
            upload = ["upload", "--strict", "--server", url, "--project", "shop", "--env", "ci", "junit.xml"]
            subprocess.run([flakeboard, *upload], cwd=folder, env=env, check=True)
            fetch(f"{url}/api/v1/projects/shop/tests")  # waits for the analysis
            board = fetch(f"{url}/projects/shop/board")
            assert "test_checkout_retries" in board, "the board does not show the flake"
            static_files = re.findall(r'"(/static/[^"#]+)', board)
            assert static_files, "the board links to no style or script"
            for path in static_files:
                fetch(url + path)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        use(install(Path(scratch)), Path(scratch))
    print("The installed wheel takes an upload and renders the board.")
