"""The JSON in the database. Run this file as a script to print its formats."""

import json
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import get_args, get_origin, get_type_hints

from flakeboard.domain.analysis.result import Overview
from flakeboard.domain.findings import Assessment
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.renames.matching import Rename
from flakeboard.domain.storable import storable
from flakeboard.store import documents

PINNED = Path(__file__).parents[1] / "fixtures" / "stored_formats.txt"
ADVICE = (
    "A stored format has changed. A new field with a default, or a new value of an enum, is safe. Anything "
    "else needs a migration that rewrites the stored JSON or, for what is worked out, deletes its "
    f"rows. Then run this file, into {PINNED.name}."
)
# The next pass replaces these, but after an upgrade pages read them before it has run.
WORKED_OUT = {"assessment": Assessment, "overview": Overview, "suggested_rename": Rename}


def outline(path, hint):
    """One line for each place in the JSON, free of the names of Python's classes."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        yield from outline(f"{path}?", *(each for each in arguments if each is not NoneType))
    elif origin is tuple:
        yield from outline(f"{path}[]", arguments[0])
    elif origin is dict:
        yield from outline(f"{path}{{key}}", arguments[0])
        yield from outline(f"{path}{{value}}", arguments[1])
    elif is_dataclass(hint):
        hints = get_type_hints(hint)
        for field in fields(hint):
            yield from outline(f"{path}.{field.name}", hints[field.name])
    elif issubclass(hint, Enum):
        yield f"{path}: {' | '.join(sorted(member.value for member in hint))}"
    else:
        yield f"{path}: {hint.__name__}"


def formats():
    stored = {name: each for name, each in vars(documents).items() if isinstance(each, documents.Document)}
    kinds = {name.lower(): each.kind for name, each in stored.items()} | WORKED_OUT
    return sorted(line for name, kind in kinds.items() for line in outline(name, kind))


def test_no_stored_format_changes_unnoticed():
    assert formats() == PINNED.read_text().splitlines(), ADVICE


def test_a_stored_value_does_not_depend_on_a_default():
    stored = json.loads(documents.ORIGIN.dump(Origin(Env.CI)))

    assert list(stored) == [field.name for field in fields(Origin)]


def test_a_name_that_is_not_utf8_can_be_stored():
    text = documents.ORIGIN.dump(Origin(Env.LOCAL, branch="caf\udce9"))

    assert documents.ORIGIN.load(storable(text)).branch == storable("caf\udce9")


if __name__ == "__main__":
    print("\n".join(formats()))
