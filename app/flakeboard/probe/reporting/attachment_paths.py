"""From `[[ATTACHMENT|path]]` to a file. Any test can print a path, so few places are trusted."""

from __future__ import annotations

import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import git
from .attachments import Attached, LocalFile

MARKER = "[[ATTACHMENT|"
MAX_PATH_CHARS = 1000
# Stops at the next marker, so that a text full of unfinished ones takes linear time.
_MENTION = re.compile(rf"\[\[ATTACHMENT\|((?:(?!\[\[ATTACHMENT\|).){{1,{MAX_PATH_CHARS}}}?)\]\]")


class _UnfitError(Exception):
    """The message says why a file is not taken."""


def paths_in(output: str) -> list[str]:
    """Each once, in order. Jenkins allows more fields after the path."""
    paths = (mention.partition("|")[0].strip() for mention in _MENTION.findall(output))
    return list(dict.fromkeys(filter(None, paths)))


def locate_files(named: Sequence[tuple[Path, str]], folder: Path, attached: Attached) -> list[LocalFile]:
    """Each path comes with its report's folder, and `folder` is where the command runs."""
    if not named:
        return []
    checkout = Path(git.root(folder) or folder).resolve()
    found: dict[str, set[LocalFile]] = defaultdict(set)
    doubtful: dict[str, str] = {}
    for beside, path in named:
        try:
            found[path].add(_locate(path, beside.resolve(), folder, checkout))
        except _UnfitError as error:
            doubtful[path] = str(error)
    # The server knows a file by its path alone, and no picture is better than another test's.
    doubtful |= {path: "Reports mean different files by one path." for path in found if len(found[path]) > 1}
    for path, why in doubtful.items():
        attached.leave_out(why, path)
    return [files.pop() for path, files in found.items() if path not in doubtful]


def _locate(path: str, beside: Path, folder: Path, checkout: Path) -> LocalFile:
    for base in _bases(beside, folder, checkout):
        try:
            file = (base / path).resolve(strict=True)
            status = file.lstat()
        except (OSError, ValueError, RuntimeError):  # the last is for a loop of links
            continue
        if not (file.is_relative_to(checkout) or file.is_relative_to(beside)):
            raise _UnfitError("Only files inside the checkout or the report's folder are taken.")
        if ".git" in map(str.lower, file.parts):
            raise _UnfitError("Files in .git are never taken, since CI keeps its token there.")
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            raise _UnfitError("Only regular files that are not empty are taken.")
        return LocalFile(path, file, status.st_size)
    raise _UnfitError("There is no such file. Upload on the machine where the tests ran, from the checkout.")


def _bases(beside: Path, folder: Path, checkout: Path) -> Iterator[Path]:
    """Playwright writes a path from the report's folder, Vitest from its package, and others from the top."""
    yield beside
    yield from (parent for parent in beside.parents if checkout in parent.parents)
    yield folder
    yield checkout
