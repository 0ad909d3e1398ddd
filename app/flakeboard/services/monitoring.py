"""The server's log, one event a line on standard error, and its metrics for Prometheus."""

import json
import logging
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from flakeboard.settings import Settings

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_AsJson() if settings.log_format == "json" else _AsText())
    # Libraries stay at warnings whatever the setting: below that they log addresses that hold secrets.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("flakeboard").setLevel(settings.log_level.upper())


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {
        name: value for name, value in vars(record).items() if name not in _BUILT_IN and value is not None
    }


class _AsJson(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = {"time": _time(record), "level": record.levelname.lower(), "message": record.getMessage()}
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(event | _fields(record) | trace, default=str)


class _AsText(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = "".join(
            f" {name}={json.dumps(value, default=str)}" for name, value in _fields(record).items()
        )
        return f"{_time(record)} {record.levelname} {record.getMessage()}{fields}"


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter(
            "flakeboard_requests", "Requests answered.", ["method", "route", "status"], registry=own
        )
        self.request_seconds = Histogram(
            "flakeboard_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=own
        )
        self.uploads_waiting = Gauge(
            "flakeboard_uploads_waiting", "Uploads being received, queued or stored.", registry=own
        )
        self.attempts_stored = Counter("flakeboard_attempts_stored", "Attempts stored.", registry=own)
        self.analysis_seconds = Histogram(
            "flakeboard_analysis_seconds", "Time of a pass of the analysis.", buckets=_SECONDS, registry=own
        )
