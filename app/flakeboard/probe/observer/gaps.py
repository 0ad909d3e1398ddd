"""What the probe could not observe in a run."""

from __future__ import annotations

from types import TracebackType


class Gaps:
    """As a context manager, it turns a fault of the probe's own into a gap, and lets the tests go on."""

    def __init__(self) -> None:
        self.codes: set[str] = set()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, _error: object, _at: TracebackType | None) -> bool:
        if kind is None or not issubclass(kind, Exception):
            return False
        self.codes.add(f"error:{kind.__name__}")
        return True
