"""Rows as a CSV or JSON file, streamed so that its size does not matter."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice

from fastapi import Request
from starlette.responses import StreamingResponse

from flakeboard.web.ignored_parameters import ignored_parameters

Rows = Iterable[Sequence[object]]  # of text, numbers, booleans and None

_ROWS_AT_ONCE = 2000
# A spreadsheet runs a cell that starts like this, full-width signs included. Where its separator is a
# semicolon or a tab, a cell can also start in the middle of one of ours.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]{0,99}[=+\-@＝＋－＠])')


class FileFormat(StrEnum):
    CSV = "csv"
    JSON = "json"


def download(
    request: Request, stem: str, file_format: FileFormat, columns: Sequence[str], rows: Rows
) -> StreamingResponse:
    """JSON is an array with an object for each row. None is null there, and an empty cell in CSV."""
    as_csv = file_format is FileFormat.CSV
    response = StreamingResponse(
        _csv(columns, rows) if as_csv else _json(columns, rows),
        media_type="text/csv" if as_csv else "application/json",
        headers={"Content-Disposition": f'attachment; filename="{stem}.{file_format}"'},
    )
    for warning in ignored_parameters(request):
        response.headers.append("Flakeboard-Warning", warning.encode("ascii", "backslashreplace").decode())
    return response


def _inert(value: object) -> object:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def _csv(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    yield ",".join(columns) + "\r\n"
    for chunk in _chunks(rows):
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in chunk)
        yield text.getvalue()


def _json(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    yield "["
    for index, chunk in enumerate(_chunks(rows)):
        objects = ",\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in chunk)
        yield (",\n" if index else "\n") + objects
    yield "\n]\n"


def _chunks(rows: Rows) -> Iterator[list[Sequence[object]]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, _ROWS_AT_ONCE)), [])
