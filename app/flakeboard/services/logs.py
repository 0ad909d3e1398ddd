"""The server's log: one event a line on standard error, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime

from flakeboard.settings import Settings

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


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
