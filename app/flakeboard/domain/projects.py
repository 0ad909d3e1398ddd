"""A project: one code base, with its own tests, runs and board."""

import re
from dataclasses import dataclass

from flakeboard.domain.errors import InvalidError

DEFAULT_WINDOW_DAYS = 30
MAX_WINDOW_DAYS = 3650
_NAME = re.compile(r"[A-Za-z0-9._-]{1,100}")


@dataclass(frozen=True, slots=True)
class Project:
    id: int
    name: str
    simulated: bool
    default_branch: str | None  # a person's choice, which overrides what uploads say
    window_days: int
    retention_days: int
    generation: str  # random; new whenever ids may have changed their meaning, as after a restore
    data_version: int  # rises with every change that the analysis has to see
    analysed_version: int
    analysis_error: str | None
    early_version: int = 0  # that of the latest early verdicts, which hold for the uploads after this one:
    early_after_upload: int = 0

    @property
    def stale(self) -> bool:
        return self.analysed_version < self.data_version

    def has_analysed(self, version: int, upload: int | None = None) -> bool:
        """With `upload`, it is enough that the gate can judge that one."""
        is_early = upload is not None and upload > self.early_after_upload and self.early_version >= version
        return is_early or self.analysed_version >= version


def check_project_name(name: str) -> None:
    # A name of dots alone would vanish from a URL.
    if not _NAME.fullmatch(name) or not name.strip("."):
        raise InvalidError(
            f"{name[:120]!r} cannot name a project. Use up to 100 letters, digits, '.', '_' and '-'."
        )
