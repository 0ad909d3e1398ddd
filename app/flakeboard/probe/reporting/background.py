"""The sender that outlives a pytest run: it notes the facts, waits for the report, spools it and sends it."""

from __future__ import annotations

import contextlib
import json
import math
import os
import shutil
import sys
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from . import facts, machine, sending
from .attachment_paths import MARKER, locate_files, paths_in
from .attachments import Attached
from .config import ServerConfig, destination_from
from .handover import CANCELLED, ENDED, PROBLEM, REQUEST
from .spool import MOST_DAYS, Spool, discard
from .upload import pack

_LABEL = "label.json"  # where the report goes, and with which parameters
_ABANDONED_SECONDS = 600  # after the end of its run; a living sender needs a moment


def main() -> None:
    folder = Path(sys.argv[-1])
    state = folder.parent.parent
    try:
        problem = _report(folder, state)
    except Exception as error:
        problem = f"an earlier run was not reported. {error}"
    if problem:
        (state / PROBLEM).write_text(problem, "utf-8", "replace")
    else:
        discard(state / PROBLEM)


def _report(folder: Path, state: Path) -> str | None:
    meter = machine.LoadMeter()
    try:
        destination = _label(folder)
    finally:
        os.read(0, 1)  # until pytest has ended
    # If pytest died, its share of the load is not known.
    load = meter.read(also_ours=_read(folder / ENDED)) if (folder / ENDED).exists() else None
    attached = Attached()
    _spool(folder, state, load, attached)
    adopt_abandoned(folder.parent, state)
    flushed = sending.flush(destination, Spool(state, destination.url), math.inf)
    if flushed.obstacle:
        return f"earlier runs are waiting to be sent. {flushed.obstacle}"
    return " ".join((flushed.warnings + attached.warnings)[:1]) or None


def _label(folder: Path) -> ServerConfig:
    request = _read(folder / REQUEST)
    root = Path(request["root"])
    destination = destination_from(request["table"], root, os.environ)
    parameters = {
        "run": facts.own_run_key(),
        **facts.detect(root, os.environ, {}).parameters,
        **facts.of_machine(request["runtime"]),
        **facts.of_execution(datetime.fromtimestamp(request["started"], timezone.utc), None),
    }
    label = {"url": destination.url, "project": destination.project, "parameters": parameters}
    (folder / _LABEL).write_text(json.dumps(label), "ascii")
    return destination


def _spool(folder: Path, state: Path, load: float | None, attached: Attached | None = None) -> None:
    """Without `attached` it takes no attachments, which later runs may have overwritten."""
    label = _read(folder / _LABEL)
    reports = [("pytest.xml", path) for path in folder.glob("*.xml") if b"<testcase" in path.read_bytes()]
    if reports and not (folder / CANCELLED).exists():
        parameters = {**label["parameters"], **({} if load is None else {"load": str(load)})}
        waiting, upload = Spool(state, label["url"]), pack(label["project"], parameters, reports)
        waiting.keep(upload)
        if attached:
            named = [(folder, path) for _, report in reports for path in _attachment_paths(report)]
            root = Path(_read(folder / REQUEST)["root"])
            waiting.keep_attachments(upload, locate_files(named, root, attached), attached)
    shutil.rmtree(folder, ignore_errors=True)


def _attachment_paths(report: Path) -> list[str]:
    if MARKER.encode() not in (content := report.read_bytes()):
        return []
    try:
        cases = ElementTree.fromstring(content).iter("testcase")
    except ElementTree.ParseError:  # the server says what is wrong with it
        return []
    failed = (case for case in cases if any(child.tag in ("failure", "error") for child in case))
    outputs = (child.text or "" for case in failed for child in case if child.tag.startswith("system-"))
    return paths_in("\n".join(outputs))


def adopt_abandoned(running: Path, state: Path) -> None:
    """Spools the runs whose sender was killed, as by an IDE or a shutdown, and clears old remains."""
    for folder in running.iterdir():
        with contextlib.suppress(OSError, ValueError):
            idle = time.time() - folder.stat().st_mtime
            if idle > MOST_DAYS * 86400:
                shutil.rmtree(folder)
            elif idle > _ABANDONED_SECONDS and (folder / ENDED).exists():
                _spool(folder, state, None)


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())
