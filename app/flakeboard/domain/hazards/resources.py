"""Which of the things that a test touched are hazards, and which a project has allowed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import translate
from functools import lru_cache

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.findings import Hazard, HazardKind
from flakeboard.domain.hazards.observations import LONGEST_NAME, WORKING_DIRECTORY, Observation

# Allowed in every project, by the reason why.
DEFAULT_ALLOWED: dict[str, tuple[str, ...]] = {
    "Caches": (
        *("*/.cache/", "*/cache/", "*/Caches/", "*/AppData/Local/*/Cache/", "*/.*_cache/"),
        *("*/.hypothesis/", "*/.matplotlib/", "~/.config/matplotlib/", "~/.npm/"),
    ),
    "Output of test tools": ("*/.coverage", "*/.coverage.*", "*/.benchmarks/", "*/.testmondata*"),
    "Code and its metadata": (
        *("*.so", "*.dylib", "*.dll", "*.pyd", "*.mo", "*.egg-info/", "*.dist-info/", "*/pyvenv.cfg"),
        *(".git", ".git/", ".venv/", ".tox/", ".nox/"),
        *("/etc/pip.conf", "*/pip/pip.conf", "*/.pip/pip.conf", "*/.eggs/"),
    ),
    "The system's own tables": (
        *("/etc/ssl/", "/etc/pki/", "/etc/fonts/", "*/mime.types", "/etc/localtime", "/etc/timezone"),
        *("/etc/*-release", "/etc/debian_version", "/etc/hosts", "/etc/resolv.conf"),
        *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/services", "/etc/protocols"),
        *("/etc/machine-id", "/etc/hostname", "/etc/ld.so.*", "/etc/terminfo/", "/etc/locale.*"),
        *("/.dockerenv", "/run/.containerenv"),
    ),
    "Variables that libraries set as they load": ("$KMP_*", "$TF2_BEHAVIOR", "$COV_CORE_*", "$_MEIPASS*"),
}

# More files than this in one folder are one resource, so that a test that fills a folder opens one case.
MOST_FILES_PER_FOLDER = 5
TOP_FOLDERS = frozenset({"", "./", "/", "~/"})  # too wide to be one resource
MOST_ALLOWED = 1000
LONGEST_REASON = 500


@dataclass(frozen=True, slots=True)
class AllowedResource:
    """An entry of a project's allow-list."""

    id: int
    pattern: str
    reason: str
    created_by: str | None
    created_at: datetime


def clean_pattern(pattern: str) -> str:
    """The pattern as it is stored. Refuses one that could never match, or would match everything."""
    pattern = pattern.strip()
    if not pattern.strip("*"):
        raise InvalidError(
            "Name what to allow, such as var/log/, $TZ or localhost:5432. * stands for any text."
        )
    if len(pattern) > LONGEST_NAME or not pattern.isprintable():
        raise InvalidError(f"A pattern is one line of at most {LONGEST_NAME} characters. Shorten it with *.")
    return pattern


@lru_cache(maxsize=64)
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    globs = []
    for pattern in patterns:
        glob = re.sub(r"[\[?]", r"[\g<0>]", pattern) + "*" * pattern.endswith("/")
        globs += [glob, glob[2:]] if glob.startswith("*/") else [glob]
    return re.compile("|".join(map(translate, globs)) or "(?!)")


def matches(resource: str, patterns: Iterable[str]) -> bool:
    """`*` stands for any text, a final `/` takes in all of a folder, and a leading `*/` may be nothing."""
    return _matcher(tuple(patterns)).match(resource) is not None


def hazards_of(observation: Observation, allowed: Sequence[str] = ()) -> tuple[Hazard, ...]:
    """The hazards of one attempt, the gravest kind first."""
    patterns = (*allowed, *(pattern for group in DEFAULT_ALLOWED.values() for pattern in group))

    def barred(resources: Iterable[str]) -> list[str]:
        return [resource for resource in resources if not matches(resource, patterns)]

    # That a folder exists says little, and every `makedirs` asks.
    found = [path for path in observation.found if not path.endswith("/")]
    written = _by_folder(barred(observation.written))
    # A listed folder loses its "/", or allowing it as shown would allow every write inside it too.
    unwritten = barred(path for path in observation.read if path not in observation.written)
    read = _by_folder(barred(path.rstrip("/") or path for path in unwritten))
    seen = _by_folder(barred(path for path in found if path not in (*observation.written, *observation.read)))
    kinds = (
        (HazardKind.WRITES_LIVE_STATE, written, "Writes {}, which outlives the test."),
        (
            HazardKind.SHARED_SERVER,
            barred(observation.servers),
            "Connects to {}, which the run did not start.",
        ),
        (HazardKind.LEAKS_STATE, barred(observation.leaked), "Leaves {} changed for the tests that follow."),
        (HazardKind.READS_LIVE_STATE, read, "Reads {}, which is not in the repository."),
        (
            HazardKind.READS_LIVE_STATE,
            [path for path in seen if path not in read],
            "Looks for {}, which is not in the repository, and finds it.",
        ),
    )
    return tuple(
        Hazard(
            kind, summary.format(f"the {resource}" if resource == WORKING_DIRECTORY else resource), resource
        )
        for kind, resources, summary in kinds
        for resource in resources
    )


def _by_folder(paths: Sequence[str]) -> list[str]:
    folders = [path[: path.rstrip("/").rfind("/") + 1] for path in paths]
    sizes = Counter(folders)
    crowded = [
        folder
        for folder in sorted(sizes)
        if folder not in TOP_FOLDERS and sizes[folder] > MOST_FILES_PER_FOLDER
    ]
    return sorted({next((f"{each}*" for each in crowded if path.startswith(each)), path) for path in paths})
