"""The probe's JUnit report. The file is well-formed after every test, so a crash loses only that test."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from html import escape, unescape
from json import dumps
from pathlib import Path
from typing import Any

from .attempts import Attempt
from .real import Real
from .records import VERSION

_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_ENDING_STARTS = b"\n<observed>"
_CRASH = "pytest ended abruptly while this test was running"


def _text(value: object) -> str:
    def spelled(match: re.Match[str]) -> str:
        code = ord(match.group())
        return f"#x{code:02X}" if code <= 0xFF else f"#x{code:04X}"

    return escape(_ILLEGAL_IN_XML.sub(spelled, str(value)), quote=False)


def _attributes(values: Mapping[str, object]) -> str:
    def quoted(value: object) -> str:
        text = _text(value).replace('"', "&quot;")
        return text.replace("\n", "&#10;").replace("\r", "&#13;").replace("\t", "&#9;")

    return "".join(f' {name}="{quoted(value)}"' for name, value in values.items() if value is not None)


def junit_names(nodeid: str, prefix: str | None) -> dict[str, str]:
    """The names that pytest's own report gives a test, so that both are taken for the same one."""
    address, bracket, parameters = nodeid.partition("[")
    file, *inner = address.split("::")
    *containers, name = [file.replace("/", ".").removesuffix(".py"), *inner]
    classname = ".".join([prefix, *containers] if prefix else containers)
    return {"classname": classname, "name": name + bracket + parameters, "file": file, "nodeid": nodeid}


def _case(attributes: Mapping[str, object], children: str) -> bytes:
    return f"\n<testcase{_attributes(attributes)}>{children}</testcase>".encode()


def _ending(run: Mapping[str, object]) -> bytes:
    record = dumps({"v": VERSION, **run}, sort_keys=True, separators=(",", ":"))
    return _ENDING_STARTS + f"{_text(record)}</observed>\n</testsuite></testsuites>\n".encode()


class ReportFile:
    def __init__(self, path: Path, suite: Mapping[str, object], prefix: str | None) -> None:
        self._prefix = prefix
        self._process = Real.getpid()
        self._file = path.open("wb", buffering=0)
        opening = f'<testsuites name="pytest tests"><testsuite{_attributes(suite)}>'
        self._unwritten = b'<?xml version="1.0" encoding="utf-8"?>\n' + opening.encode()
        self._cases_end = self._size = 0

    def add(self, attempt: Attempt) -> None:
        attributes = {
            **junit_names(attempt.nodeid, self._prefix),
            "time": f"{attempt.seconds:.4f}",
            "retry": attempt.retry,
            "worker": attempt.worker,
            "assertions": attempt.stamp.get("assertions"),
        }
        children = ""
        if attempt.result:
            tag, message, text = attempt.result
            children = f"<{tag}{_attributes({'message': message})}>{_text(text)}</{tag}>"
        for tag, content in (*attempt.output.items(), ("observed", attempt.stamp.get("observed"))):
            if content:
                children += f"<{tag}>{_text(content)}</{tag}>"
        self._unwritten += _case(attributes, children)

    def save(self, run: Mapping[str, object]) -> None:
        """Writes the new cases over the old ending in one call, padded so that none of it is left."""
        if Real.getpid() != self._process:
            return  # a test forked, and its child ran on into pytest
        data = (self._unwritten + _ending(run)).ljust(self._size - self._cases_end)
        self._file.seek(self._cases_end)
        self._file.write(data)
        self._size = self._cases_end + len(data)
        self._cases_end += len(self._unwritten)
        self._unwritten = b""

    def close(self) -> None:
        self._file.close()


def blame_running_test(path: Path) -> None:
    """Records the test during which pytest died, if there was one, as failed."""
    cases, _, ending = path.read_bytes().rpartition(_ENDING_STARTS)
    run: dict[str, Any] = json.loads(unescape(ending.partition(b"</observed>")[0].decode()))
    if run.get("running") and not run.get("blamed"):
        crash = _case(junit_names(run["running"], run.get("prefix")), f'<error message="{_CRASH}"/>')
        path.write_bytes(cases + crash + _ending({**run, "blamed": True}))
