"""Files that a failed attempt names in its output, as `[[ATTACHMENT|path]]`."""

import re
from dataclasses import dataclass

OPAQUE = "application/octet-stream"
_ZIP = "application/zip"

# By their first bytes, never by their names. None of these can run in a browser, as HTML, SVG or PDF could.
_MEDIA_TYPES = {
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"\x1a\x45\xdf\xa3.{0,40}webm": "video/webm",
    rb"PK\x03\x04": _ZIP,
}


@dataclass(frozen=True, slots=True)
class Attachment:
    id: int
    path: str  # as the report wrote it
    size: int
    media_type: str

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.path)[-1] or "attachment"

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def is_trace(self) -> bool:
        return self.media_type == _ZIP and "trace" in self.name.lower()

    @property
    def download_name(self) -> str:
        """Playwright calls every trace `trace.zip`, so a browser would rename all but the first."""
        return f"trace-{self.id}.zip" if self.is_trace else self.name

    @property
    def command(self) -> str | None:
        """Opens it once a browser has saved it."""
        return f"npx playwright show-trace ~/Downloads/{self.download_name}" if self.is_trace else None


def media_type_of(start: bytes) -> str:
    return next((kind for magic, kind in _MEDIA_TYPES.items() if re.match(magic, start, re.DOTALL)), OPAQUE)
