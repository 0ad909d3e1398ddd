"""What a test is called."""

import re
from dataclasses import dataclass
from functools import cache

_TYPE_INDEX = re.compile(r"/\d+$")  # GoogleTest's typed suites
_XDIST_GROUP = re.compile(r"@[^\[\]]*$")
_PYTEST_MODULE = re.compile(r"(?:^|\.)(?:test_\w*|\w+_test)(?:\.[A-Z]\w*)*$")


# Never changed, but not frozen: one is made for each test of each upload, and freezing triples the cost.
@dataclass(slots=True, unsafe_hash=True)
class TestName:
    """The names that a report gave a test, as written there."""

    suite: str
    classname: str
    name: str
    file: str | None = None
    stand_in: bool = False  # the stored spelling of `is_collection_error`
    occurrence: int = 1  # 2 for the second of two tests that only their position tells apart

    @property
    def is_collection_error(self) -> bool:
        """Whether it is no test, but a failure to collect, build or set up some."""
        return self.stand_in

    @property
    def family(self) -> tuple[str, str, str]:
        """What the parametrisations of one function have in common, as do a Go test and its subtests."""
        matches = (pattern.fullmatch(self.name) for pattern in _parametrised())
        function = min((match[1] for match in matches if match), key=len, default=self.name)
        if self.classname == self.name:  # CTest repeats the name, parameters and all
            return self.suite, function, function
        return _TYPE_INDEX.sub("", self.suite), _TYPE_INDEX.sub("", self.classname), function

    @property
    def container(self) -> str:
        """Where the test lives, for showing beside its name."""
        if self._has_class:
            return self.classname
        return (self.file or "") if self.suite == "undefined" else self.suite  # Jest's, with no `describe`

    @property
    def as_typed(self) -> str:
        """What the commands print, and what `flakeboard hunt` takes."""
        return self.node_id or (f"{self.classname}::{self.name}" if self._has_class else self.name.strip())

    @property
    def _has_class(self) -> bool:
        return self.classname not in ("", "test", self.name)

    @property
    def node_id(self) -> str | None:
        """What to give pytest to run this test, or None if it is not pytest's.

        Without `file`, the module is taken to end where the capitalised names begin.
        """
        # Under another `junit_suite_name`, pytest's naming conventions are all there is to go by.
        is_conventional = self.name.startswith("test") and _PYTEST_MODULE.search(self.classname)
        if self.suite != "pytest" and not is_conventional:
            return None
        if not self.classname:
            return f"{self.name.replace('.', '/')}.py" if self.is_collection_error else None
        path = (self.file or "").replace("\\", "/")
        module = path.removesuffix(".py").replace("/", ".")
        if path and f"{self.classname}.".startswith(f"{module}."):
            classes = self.classname[len(module) :].split(".")[1:]
        else:
            parts, classes = self.classname.split("."), []
            while len(parts) > 1 and parts[-1][:1].isupper():
                classes.insert(0, parts.pop())
            path = f"{'/'.join(parts)}.py"
        return "::".join((path, *classes, without_xdist_group(self.name)))


def without_xdist_group(name: str) -> str:
    """xdist's `loadgroup` appends `@group`. An `@` inside the brackets belongs to a parameter."""
    return _XDIST_GROUP.sub("", name)


@cache
def _parametrised() -> list[re.Pattern[str]]:
    from flakeboard.domain.runners import RUNNERS  # which import this module

    return [re.compile(pattern, re.DOTALL) for runner in RUNNERS for pattern in runner.parametrised]
