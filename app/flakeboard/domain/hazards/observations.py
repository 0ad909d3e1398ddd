"""The probe's records. They come from the network, so what does not fit is left out and nothing raises."""

import json
import re
from dataclasses import dataclass, fields
from typing import Any

VERSION = 1
WORKING_DIRECTORY = "working directory"

# Several times what the probe writes.
_MOST_CHARACTERS = 500_000
_MOST_NAMES = 200
LONGEST_NAME = 500

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_GAPS = {
    "off": "The probe was turned off.",
    "assertions": "Assertions were not counted, since pytest did not rewrite them.",
    "library": "Assertions were not counted, since the tests use no library that the probe knows.",
    "concurrent": "Tests that ran at the same time in one process were not observed.",
    "runner": "Some tests were not observed, since the probe does not know how this {} runs them.",
    "git": "Without git, reads of live files inside the checkout could not be told from reads of fixtures.",
    "ports": "Connections to local servers were not seen, since the system did not list its open ports.",
    "overflow": "Too many files were touched to record them all.",
    "child": "What the child process {} did was not seen.",
    "error": "The probe met an error of its own ({}), and may have missed something.",
}


@dataclass(frozen=True, slots=True)
class Observation:
    """What one attempt did. Paths are relative to the checkout or `~` if under them; a folder ends in "/"."""

    written: tuple[str, ...] = ()
    read: tuple[str, ...] = ()  # and not committed
    fixtures: tuple[str, ...] = ()  # committed files that were read
    found: tuple[str, ...] = ()  # looked for, and there
    missing: tuple[str, ...] = ()  # looked for, and not there
    servers: tuple[str, ...] = ()  # that the run did not start: "host:port" or "unix:path"
    leaked: tuple[str, ...] = ()  # "$NAME" or WORKING_DIRECTORY
    unseen: tuple[str, ...] = ()  # sentences


@dataclass(frozen=True, slots=True)
class RunRecord:
    complete: bool  # whether the runner got to the end of its tests
    exit_status: int | None  # None where it died
    running: str | None  # the node id of the test that it died in
    runtime: str | None  # such as "python3.12"
    unseen: tuple[str, ...]  # sentences

    @property
    def observed(self) -> bool:
        """False where the probe only reported outcomes."""
        return _GAPS["off"] not in self.unseen


def parse_observation(text: str | None) -> Observation | None:
    """None for a record that is unreadable or of another version, which then counts as not observed."""
    record = _record(text)
    if record is None:
        return None
    lists = {field.name: record.get(field.name, []) for field in fields(Observation)}
    if not all(isinstance(values, list) for values in lists.values()):
        return None
    names = {field: _names(values) for field, values in lists.items()}
    return Observation(**{**names, "unseen": _explained(names["unseen"])})


def parse_run_record(text: str | None) -> RunRecord | None:
    record = _record(text)
    if record is None:
        return None
    status = record.get("exit_status")
    return RunRecord(
        complete=record.get("complete") is True,
        exit_status=status if type(status) is int else None,
        running=next(iter(_names([record.get("running")])), None),
        runtime=next(iter(_names([record.get("runtime")])), None),
        unseen=_explained(_names(record.get("unseen"))),
    )


def _record(text: str | None) -> dict[str, Any] | None:
    if text is None or len(text) > _MOST_CHARACTERS:
        return None
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and record.get("v") == VERSION else None


def _names(values: object) -> tuple[str, ...]:
    if not isinstance(values, list):
        return ()
    texts = (value for value in values[:_MOST_NAMES] if isinstance(value, str) and value.strip())
    return tuple(dict.fromkeys(_UNPRINTABLE.sub("\ufffd", text[:LONGEST_NAME]) for text in texts))


def _explained(gaps: tuple[str, ...]) -> tuple[str, ...]:
    parts = (gap.partition(":") for gap in gaps)
    return tuple(_GAPS.get(code, "Not observed: {}.").format(detail or code) for code, _, detail in parts)
