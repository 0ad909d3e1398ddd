"""One name for many written files: those that a test names at random, and those of a scratch folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from posixpath import splitext

from flakeboard.domain.hazards.resources import MOST_FILES_PER_FOLDER, TOP_FOLDERS, matches

# Two files in a folder may be two problems, such as a state file and a log. More are the folder's.
MOST_FILES_APART = 2

_FIRST_WORD = re.compile(r"\A\.?[^\W_]+[_.-]")


def covers(pattern: str, resource: str) -> bool:
    """Whether a resource is, or is among the files of, another. Only `folder/*` reaches into subfolders."""
    if "*" not in pattern or pattern == resource:
        return pattern == resource
    pattern = pattern.removeprefix("./")
    is_folder = pattern.endswith("/*") and pattern[:-1] not in TOP_FOLDERS
    return (is_folder or _depth(pattern) == _depth(resource)) and matches(resource, [pattern])


def random_names(runs: Sequence[Collection[str]]) -> dict[str, str]:
    """A pattern for each path that only one of a test's runs wrote, where another run wrote one like it."""
    times = Counter(path for paths in runs for path in paths)
    once = [(run, path) for run, paths in enumerate(runs) for path in paths if times[path] == 1]
    runs_of = defaultdict(set)
    for run, path in once:
        for pattern in _patterns(path):
            runs_of[pattern].add(run)
    names = {}
    for _, path in once:
        best = max(_patterns(path), key=lambda pattern: (len(runs_of[pattern]), len(pattern)), default=None)
        if best and len(runs_of[best]) > 1:
            names[path] = best
    return names


def scratch_folders(written: Collection[str]) -> dict[str, str]:
    """`folder/*` for each path in a folder that a project's tests fill."""
    files = Counter(folder for path in written for folder in list(_folders(path))[-1:])
    entries = defaultdict(set)
    for path in written:
        for folder in _folders(path):
            entries[folder].add(path[len(folder) :].partition("/")[0])
    filled = {
        folder
        for folder, inside in entries.items()
        if files[folder] > MOST_FILES_APART or len(inside) > MOST_FILES_PER_FOLDER
    } - TOP_FOLDERS
    outermost = {path: next(filter(filled.__contains__, _folders(path)), None) for path in written}
    return {path: f"{folder}*" for path, folder in outermost.items() if folder}


def _patterns(path: str) -> Iterator[str]:
    """With one name in the path masked, but for its extension and perhaps its first word."""
    parts = path.split("/")
    for place, part in enumerate(parts):
        stem, extension = splitext(part)
        for start in ("", *_FIRST_WORD.findall(stem)) if part not in ("", "~", ".") else ():
            pattern = "/".join((*parts[:place], f"{start}*{extension}", *parts[place + 1 :]))
            yield "./*" if pattern == "*" else pattern


def _folders(path: str) -> Iterable[str]:
    """Those that hold it, the outermost first."""
    return (path[: slash.end()] for slash in re.finditer("/(?=.)", path))


def _depth(path: str) -> int:
    return path.rstrip("/").count("/")
