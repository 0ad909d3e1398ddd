"""The probe's JUnit report. The file is well-formed after every test, so a crash loses only that test."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from .attempts import Attempt
from .real import Real
from .records import encode

ENDING_STARTS = b"\n<observed>"

_ILLEGAL_IN_XML = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff"
_SPECIAL_IN_TEXT = re.compile(f"[&<>{_ILLEGAL_IN_XML}]")
_SPECIAL_IN_ATTRIBUTE = re.compile(f'[&<>"\n\r\t{_ILLEGAL_IN_XML}]')
_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\n": "&#10;",
    "\r": "&#13;",
    "\t": "&#9;",
}


def _escaped(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _ENTITIES.get(match[0]) or (f"#x{code:02X}" if code <= 0xFF else f"#x{code:04X}")


def escaped_text(value: str) -> str:
    return _SPECIAL_IN_TEXT.sub(_escaped, value)


def attributes_text(values: Mapping[str, object]) -> str:
    text = ""
    for name, value in values.items():
        if value is not None:
            quoted = _SPECIAL_IN_ATTRIBUTE.sub(_escaped, value) if isinstance(value, str) else value
            text += f' {name}="{quoted}"'
    return text


def junit_names(nodeid: str, prefix: str | None) -> dict[str, str]:
    """The names that pytest's own report gives a test, so that both are taken for the same one."""
    address, bracket, parameters = nodeid.partition("[")
    file, *inner = address.split("::")
    *containers, name = [file.replace("/", ".").removesuffix(".py"), *inner]
    classname = ".".join([prefix, *containers] if prefix else containers)
    return {"classname": classname, "name": name + bracket + parameters, "file": file, "nodeid": nodeid}


def case_element(attributes: Mapping[str, object], children: str) -> bytes:
    return f"\n<testcase{attributes_text(attributes)}>{children}</testcase>".encode()


def ending(run: Mapping[str, object]) -> bytes:
    return ENDING_STARTS + f"{escaped_text(encode(run))}</observed>\n</testsuite></testsuites>\n".encode()


class ReportFile:
    def __init__(self, path: Path, suite: Mapping[str, object], prefix: str | None) -> None:
        self._prefix = prefix
        self._process = Real.getpid()
        self._file = path.open("wb", buffering=0)
        opening = f'<testsuites name="pytest tests"><testsuite{attributes_text(suite)}>'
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
            children = f"<{tag}{attributes_text({'message': message})}>{escaped_text(text)}</{tag}>"
        for tag, content in (*attempt.output.items(), ("observed", attempt.stamp.get("observed"))):
            if content:
                children += f"<{tag}>{escaped_text(content)}</{tag}>"
        self._unwritten += case_element(attributes, children)

    def save(self, run: Mapping[str, object]) -> None:
        """Writes the new cases over the old ending in one call, padded so that none of it is left."""
        if Real.getpid() != self._process:
            return  # a test forked, and its child ran on into pytest
        data = (self._unwritten + ending(run)).ljust(self._size - self._cases_end)
        self._file.seek(self._cases_end)
        self._file.write(data)
        self._size = self._cases_end + len(data)
        self._cases_end += len(self._unwritten)
        self._unwritten = b""

    def close(self) -> None:
        self._file.close()
