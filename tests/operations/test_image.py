"""The image's own commands, run natively, since a test cannot count on a Docker engine."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

from flakeboard.cli.commands.serve import command as serve
from tests.support.databases import sqlite_only

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
HEALTH_CHECK, START = map(json.loads, re.findall(r"CMD (\[.*\])", DOCKERFILE))


def test_its_build_context_holds_all_that_the_wheel_is_made_of():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"], "constraints.txt"}
    needed |= {project["project"]["readme"], *project["project"]["license-files"]}

    assert needed <= set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))


def test_it_starts_the_server_on_the_port_that_it_exposes():
    options = serve.make_context("serve", START[2:]).params
    assert (START[:2], f"EXPOSE {options['port']}" in DOCKERFILE) == (["flakeboard", "serve"], True)


@sqlite_only
def test_its_health_check_follows_the_database(server, tmp_path):
    check = [
        sys.executable,
        *(part.replace("8750", str(urlsplit(server.url).port)) for part in HEALTH_CHECK[1:]),
    ]
    assert subprocess.run(check).returncode == 0

    (tmp_path / "flakeboard.db").unlink()

    assert subprocess.run(check).returncode == 1
