"""Works out which file of the repository holds a test.

Reports give a path from wherever the runner started, or only a class. Either is matched, by its end, against
the repository's test files. Without a match, the runner's usual layout is assumed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from flakeboard.domain.names import TestName
from flakeboard.domain.owners.copies import LONGEST_PATH

_SOURCE = re.compile(r"\S.*\.(?:[cm]?[jt]sx?|py|rb|php|feature|exs|dart|bats)")
_DOTTED = re.compile(r"\w+(?:\.\w+)*")
_IMPORT_PATH = re.compile(r"[\w.~-]+(?:/[\w.~-]+)*")
_GO_TEST = re.compile(r"(?:Test|Benchmark|Example|Fuzz)")
_NESTED_CLASS = re.compile(r"[$+(\[].*", re.DOTALL)
_CLASS_FILES = (".java", ".kt", ".scala", ".groovy", ".cs", ".fs", ".vb", ".php", ".swift")

Parts = tuple[str, ...]


class Locator:
    def __init__(self, test_files: Iterable[str]) -> None:
        self._by_name: dict[str, list[tuple[Parts, str]]] = defaultdict(list)
        self._matches: dict[str, str | None] = {}  # the tests of one file all ask the same
        packages: dict[str, str] = {}
        for path in sorted(test_files):
            if path.endswith("_test.go"):
                packages.setdefault(path.rpartition("/")[0], path)
            else:
                self._add(_parts(path), path)
        for folder, path in packages.items():
            self._add(_parts(f"{folder}/.go"), path)

    def file_of(self, names: TestName) -> str | None:
        """For Go, whose reports name only the package, the package's first test file."""
        if _GO_TEST.match(names.name) and not names.file and _is_go_package(names):
            return self._go_file(names.classname)
        if stated := _stated_path(names):
            return self._find([stated]) or stated.lstrip("/")
        if "::" in names.name:
            return self._rust_file(names)
        dotted = _NESTED_CLASS.sub("", names.classname).replace("\\", ".")
        if not _DOTTED.fullmatch(dotted) or len(dotted) > LONGEST_PATH:
            return None
        return self._find(_class_paths(dotted.split("."))) or _usual_path(dotted.split("."))

    def _add(self, parts: Parts, path: str) -> None:
        self._by_name[parts[-1]].append((parts, path))

    def _find(self, guesses: Iterable[str]) -> str | None:
        for guess in guesses:
            if guess not in self._matches:
                self._matches[guess] = self._best_match(_parts(guess))
            if found := self._matches[guess]:
                return found
        return None

    def _best_match(self, guess: Parts) -> str | None:
        """The one file whose path ends most like it. Between equals, a wrong owner is worse than none."""
        scored = [(_likeness(guess, parts), path) for parts, path in self._by_name.get(guess[-1], ())]
        shared, whole = best = max((score for score, _ in scored), default=(0, False))
        found = [path for score, path in scored if score == best]
        only_the_language = guess[-1] == ".go" and shared == 1 and not whole
        return found[0] if len(found) == 1 and not only_the_language else None

    def _go_file(self, package: str) -> str:
        parts = package.split("/")
        module = 3 if "." in parts[0] else 1  # host/owner/repository, or a bare name
        return self._find([f"{package}/.go"]) or "/".join([*parts[module:], f"{parts[-1]}_test.go"])

    def _rust_file(self, names: TestName) -> str | None:
        crate, _, binary = names.classname.partition("::")
        module = "/".join(part for part in names.name.split("::")[:-1] if part not in ("test", "tests"))
        path = f"tests/{binary}.rs" if binary and "/" not in binary else f"src/{module or 'lib'}.rs"
        return self._find([f"{crate}/{path}"]) or path


def _is_go_package(names: TestName) -> bool:
    named_as_a_package = "/" in names.classname or (names.classname == names.suite and names.suite.islower())
    is_path = _IMPORT_PATH.fullmatch(names.classname) and not _SOURCE.fullmatch(names.classname)
    return bool(named_as_a_package and is_path)


def _stated_path(names: TestName) -> str | None:
    """pytest's `file` is that of the base class, for an inherited test, so its node id comes first."""
    in_names = (name for name in (names.classname, names.suite) if _SOURCE.fullmatch(name))
    path = (names.node_id or "").partition("::")[0] or names.file or next(in_names, None)
    return path.replace("\\", "/").removeprefix("./")[-LONGEST_PATH:] if path else None


def _class_paths(parts: Sequence[str]) -> Iterator[str]:
    """The whole name first, then without each class that may be nested in the one before."""
    for end in range(len(parts), 0, -1):
        stem = "/".join(parts[:end])
        if not parts[end - 1][0].isupper():
            yield from (f"{stem}.py", f"{stem}.rb")
            return
        yield from (stem + ending for ending in _CLASS_FILES)


def _usual_path(parts: Sequence[str]) -> str | None:
    modules = [part for part in parts if not part[0].isupper()]
    if not modules or len(parts) == 1 or parts[0][0].isupper():
        return None
    if modules[-1].endswith("_spec"):
        return "/".join(modules) + ".rb"
    if len(modules) == len(parts) or modules[-1] == "tests" or modules[-1].startswith("test_"):
        return "/".join(modules) + ".py"
    return f"src/test/java/{'/'.join(parts[: len(modules) + 1])}.java"


def _parts(path: str) -> Parts:
    """A folder such as .NET's `Shop.Tests` is two parts of a namespace."""
    folder, _, name = path.lower().rpartition("/")
    return (*filter(None, re.split(r"[/.]", folder)), name)


def _likeness(guess: Parts, parts: Parts) -> tuple[int, bool]:
    """How many last parts agree, and whether that is all of the file's path."""
    pairs = zip(reversed(guess), reversed(parts), strict=False)
    shared = next((n for n, (one, other) in enumerate(pairs) if one != other), min(len(guess), len(parts)))
    return shared, shared == len(parts)
