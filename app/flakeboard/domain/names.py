"""What a test is called."""

import re
from dataclasses import dataclass

# pytest and JUnit 5 `[...]`, JUnit `(...)`, GoogleTest `/0`.
_PARAMETERS = re.compile(r"(\(.*\))?\[.*\]$|(?<=\w)\(.*\)$|/\d+$", re.DOTALL)


@dataclass(frozen=True, slots=True)
class TestName:
    """The names that a report gave a test, as written there."""

    suite: str
    classname: str
    name: str
    file: str | None = None
    stand_in: bool = False  # no test, but a failure to collect, build or set up some

    @property
    def family(self) -> tuple[str, str, str]:
        """What the parametrisations of one function have in common."""
        return self.suite, self.classname, _PARAMETERS.sub("", self.name) or self.name

    @property
    def container(self) -> str:
        """Where the test lives, for showing beside its name."""
        return self.suite if self.classname in ("", "test", self.name) else self.classname
