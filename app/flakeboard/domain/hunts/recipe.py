"""The conditions under which a hunt runs its test. A recipe is data: it can never name a command."""

from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from typing import Any, Self

from flakeboard.domain.errors import InvalidError

LARGEST_HASH_SEED = 2**32 - 1  # Python refuses to start with a larger one
NAMES_SHOWN = 3


class EnvironmentChange(StrEnum):
    """The changes of environment that a recipe may ask for, in the order in which a hunt tries them."""

    CLEAN_HOME = "clean_home"
    TIME_ZONE_EAST = "time_zone_east"
    ASCII_LOCALE = "ascii_locale"
    TIME_ZONE_WEST = "time_zone_west"
    FOREIGN_LOCALE = "foreign_locale"


_CHANGE_PHRASES = {
    EnvironmentChange.CLEAN_HOME: "with an empty HOME and temporary folder",
    EnvironmentChange.TIME_ZONE_EAST: "in the time zone UTC+14",
    EnvironmentChange.TIME_ZONE_WEST: "in the time zone UTC-11",
    EnvironmentChange.ASCII_LOCALE: "in the ASCII locale",
    EnvironmentChange.FOREIGN_LOCALE: "in a locale that is not English",
}


@dataclass(frozen=True)
class Recipe:
    """How to run the test. With nothing set, it runs alone on the machine as it is."""

    before: tuple[str, ...] = ()  # node ids that run first, in this order and in the same process
    imports: tuple[str, ...] = ()  # test files that are collected although none of their tests runs
    load: bool = False
    environment: tuple[EnvironmentChange, ...] = ()
    hash_seed: int | None = None

    @property
    def others(self) -> tuple[str, ...]:
        """The node ids of everything else that takes part."""
        return self.imports + self.before

    def describe(self, names_shown: int = NAMES_SHOWN) -> str:
        """A phrase that completes "The test fails ..."."""
        phrases = []
        if self.before:
            phrases.append(f"after {_listed(self.before, 'tests', names_shown)}")
        if self.imports:
            phrases.append(f"with {_listed(self.imports, 'files', names_shown)} imported")
        if self.load:
            phrases.append("under CPU load")
        phrases += [_CHANGE_PHRASES[change] for change in self.environment]
        if self.hash_seed is not None:
            phrases.append(f"with hash seed {self.hash_seed}")
        return ", ".join(phrases) or "alone"

    def to_json(self) -> dict[str, Any]:
        """Only what is set, which keeps a recipe short enough for a command line."""
        unset = asdict(Recipe())
        return {name: value for name, value in asdict(self).items() if value != unset[name]}

    @classmethod
    def from_json(cls, data: object) -> Self:
        known = [field.name for field in fields(cls)]
        if not isinstance(data, dict) or not set(data) <= set(known):
            raise InvalidError(f"A recipe is a JSON object with no other keys than {', '.join(known)}.")
        load, seed = data.get("load", False), data.get("hash_seed")
        if not isinstance(load, bool):
            raise InvalidError("In a recipe, `load` is true or false.")
        if seed is not None and (type(seed) is not int or not 0 <= seed <= LARGEST_HASH_SEED):
            raise InvalidError(f"In a recipe, `hash_seed` is a whole number from 0 to {LARGEST_HASH_SEED}.")
        changes = _texts(data, "environment")
        if not set(changes) <= set(EnvironmentChange):
            raise InvalidError(f"In a recipe, `environment` may hold only {', '.join(EnvironmentChange)}.")
        return cls(
            _texts(data, "before"),
            _texts(data, "imports"),
            load,
            tuple(map(EnvironmentChange, changes)),
            seed,
        )


ALONE = Recipe()


def file_of(node_id: str) -> str:
    return node_id.partition("::")[0]


def _listed(names: tuple[str, ...], plural: str, most: int) -> str:
    return " and ".join(names) if len(names) <= most else f"{len(names):,} {plural}"


def _texts(data: dict[str, Any], key: str) -> tuple[str, ...]:
    value = data.get(key, ())
    if not isinstance(value, list | tuple) or not all(isinstance(entry, str) for entry in value):
        raise InvalidError(f"In a recipe, `{key}` is a list of strings.")
    return tuple(value)
