"""Three-way merge for forms: what a person typed, what the form showed, and what is stored now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flakeboard.domain.errors import ConflictError

Values = Mapping[str, Any]  # by field: text, a flag, or a list of the boxes that are ticked


@dataclass(frozen=True, slots=True)
class Clash:
    field: str
    yours: str
    theirs: str


class ClashError(ConflictError):
    """Two people changed one field. The form must show both values, and may then be sent again."""

    def __init__(
        self, clashes: Sequence[Clash], message: str = "Somebody else changed this meanwhile."
    ) -> None:
        super().__init__(message)
        self.clashes = clashes


@dataclass(frozen=True, slots=True)
class FormEdit:
    seen: Values  # a field that is not here is taken to have been seen as it is now
    typed: Values

    def changes(self, current: Values) -> dict[str, Any]:
        """The fields that the person changed. Raises `ClashError` if another edit changed the same text."""
        changed = self._changed(current)
        clashes = [
            Clash(name, value, current[name])
            for name, value in changed.items()
            if isinstance(value, str) and not same(self.seen.get(name, current[name]), current[name])
        ]
        if clashes:
            raise ClashError(clashes)
        return changed

    def rebased(self, current: Values) -> "FormEdit":
        """As if the form had been loaded just now, and the same changes typed into it."""
        return FormEdit({**self.seen, **current}, {**self.typed, **current, **self._changed(current)})

    def _changed(self, current: Values) -> dict[str, Any]:
        changed = {}
        for name, now in current.items():
            seen = self.seen.get(name, now)
            typed = self.typed.get(name, seen)
            if same(typed, seen):
                continue
            if isinstance(typed, list) and isinstance(seen, list):  # each box is a field of its own
                kept = [box for box in now if box in typed or box not in seen]
                typed = kept + [box for box in typed if box not in seen and box not in now]
            if not same(typed, now):
                changed[name] = typed
        return changed


def same(one: object, other: object) -> bool:
    """A browser sends line ends in its own way, which is no change."""
    if isinstance(one, str) and isinstance(other, str):
        return one.strip().splitlines() == other.strip().splitlines()
    return one == other
