"""A copy of CODEOWNERS, and which of two is the newer."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

LARGEST_FILE = 3_000_000  # GitHub ignores a larger one
MOST_TEST_FILES = 100_000
LONGEST_PATH = 500


class Syntax(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"


@dataclass(frozen=True, slots=True)
class Revision:
    """The commit of the default branch from which a copy was taken."""

    commit: str
    committed_at: datetime
    ancestors: tuple[str, ...] = ()

    def supersedes(self, other: "Revision") -> bool:
        """Ancestry decides where it is known, because clocks differ and commits can share a second."""
        if self.commit == other.commit or self.commit in other.ancestors:
            return False
        return other.commit in self.ancestors or self.committed_at > other.committed_at


@dataclass(frozen=True, slots=True)
class CodeownersCopy:
    text: str  # empty once the file has been deleted
    syntax: Syntax | None = None  # None where the sender cannot tell
    test_files: tuple[str, ...] = ()  # from the repository's root
