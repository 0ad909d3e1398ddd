from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class HeldCodeowners:
    """The commit whose CODEOWNERS the server holds, or null, and the branch that it takes for the default."""

    commit: str | None
    committed_at: datetime | None
    default_branch: str | None
