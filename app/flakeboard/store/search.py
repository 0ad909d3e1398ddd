"""What a search for tests or cases matches. Each word must be found, in any letter case."""

import re
from functools import lru_cache

from sqlalchemy import CTE, Column, ColumnElement, FromClause, and_, func, literal, or_, select, union

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.fields import texts_of
from flakeboard.store.tables.base import AnyText
from flakeboard.store.tables.cases import case_events, case_tests, cases
from flakeboard.store.tables.failures import failures, signatures, texts
from flakeboard.store.tables.tests import tests

_MOST_WORDS = 20
_LONGEST_WORD = 500  # both databases refuse a very long pattern
_BETWEEN_TITLES = (">", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")  # as JavaScript's runners print
_CASE_NUMBER = re.compile(r"#?([0-9]{1,9})")


def test_matches(project_id: int, search: str) -> list[ColumnElement[bool]]:
    """Under its name or an earlier one."""
    return [
        _is_named(tests, word) | tests.c.id.in_(select(_once_named(project_id, word).c.id))
        for word in _words_of(search)
    ]


def case_matches(project_id: int, search: str) -> list[ColumnElement[bool]]:
    return [cases.c.id.in_(select(_cases_with(project_id, word).c.id)) for word in _words_of(search)]


def words_of_case(case: Case) -> str:
    """What is stored to find it by. Its comments and errors are searched where they are kept."""
    written = list[str | None](texts_of(case))
    for member in case.members:
        names = member.name
        dotted = f"{names.classname}.{names.name}".replace("::", ".")
        written += [names.suite, names.classname, names.name, dotted, names.file, member.finding.resource]
    for refuted in case.refuted:
        written += [refuted.hypothesis, refuted.why, refuted.fix_commit]
    for decision in case.decisions:
        written += [decision.question, *decision.options, decision.owner, decision.answer]
    for link in case.links:
        written += [link.url, link.label]
    for hunt in case.hunts:
        written += hunt.polluters
    return "\n".join(dict.fromkeys(filter(None, written))).casefold()


def same_text(text: ColumnElement[str], other: str) -> ColumnElement[bool]:
    """Case-insensitive equality."""
    if other.isascii():
        return func.lower(text) == other.lower()
    return and_(func.length(text) == len(other), _holds(text, other[:_LONGEST_WORD]))


def _words_of(search: str) -> list[str]:
    words = [word for word in search.split() if word not in _BETWEEN_TITLES] or search.split()
    return [word[:_LONGEST_WORD] for word in words[:_MOST_WORDS]]


def _dotted(word: str) -> set[str]:
    """`a::b`, `A#b` and pytest's `tests/a.py::b[x/y]`, as `classname.name` spells them."""
    name, bracket, parameters = word.partition("[")
    module = re.sub(r"(?<=\w)\.py(?=::|$)", "", name).replace("\\", "/").removeprefix("./").replace("/", ".")
    names = filter(None, (name, module, re.sub(r"(?<=\w)#", ".", name)))
    return {f"{each}{bracket}{parameters}".replace("::", ".") for each in names} or {word}


def _is_named(test: FromClause, word: str) -> ColumnElement[bool]:
    names = test.c.suite + " " + test.c.classname + "." + test.c.name + " " + func.coalesce(test.c.file, "")
    if not re.search(r"[.:/\\#]", word):
        return _holds(names, word)
    dotted = func.replace(names, "::", ".", type_=AnyText)
    return or_(_holds(names, word), *(_holds(dotted, each) for each in sorted(_dotted(word))))


def _once_named(project_id: int, word: str) -> CTE:
    old = tests.alias()
    renamed = select(old.c.joined_to.label("id")).where(old.c.project_id == project_id, old.c.joined_to > 0)
    return _with_successors(project_id, renamed.where(_is_named(old, word)).subquery(), tests.c.joined_to)


@lru_cache(maxsize=_MOST_WORDS)  # a query that counts several views then works it out once
def _cases_with(project_id: int, word: str) -> CTE:
    """And the cases that those were merged into."""
    case, folded = cases.alias(), word.casefold()
    own = [case.c.words.contains(each, autoescape=True) for each in sorted({folded, *_dotted(folded)})]
    if number := _CASE_NUMBER.fullmatch(word):
        own.append(case.c.id == int(number[1]))
    members = select(case_tests.c.case_id).where(case_tests.c.project_id == project_id)
    found = union(
        select(case.c.id).where(case.c.project_id == project_id, or_(*own)),
        select(case_events.c.case_id).where(
            case_events.c.project_id == project_id, case_events.c.words.contains(folded, autoescape=True)
        ),
        members.where(case_tests.c.test_id.in_(select(_once_named(project_id, word).c.id))),
        members.where(
            case_tests.c.about_failures, case_tests.c.test_id.in_(select(_failed_with(project_id, word).c.id))
        ),
    ).subquery()
    return _with_successors(project_id, found, cases.c.duplicate_of)


def _failed_with(project_id: int, word: str) -> CTE:
    """The signature has the error's type, and the message has the numbers that a signature masks."""
    signed = select(signatures.c.id).where(
        signatures.c.project_id == project_id, _holds(signatures.c.text, word)
    )
    # Most texts are tracebacks and output, which are long and not searched.
    messages = select(failures.c.message_id).join(signatures).where(signatures.c.project_id == project_id)
    said = select(texts.c.id).where(texts.c.id.in_(messages), _holds(texts.c.text, word))
    failed = select(failures.c.test_id.label("id"))
    found = union(
        failed.where(failures.c.signature_id.in_(signed)), failed.where(failures.c.message_id.in_(said))
    ).subquery()
    return _with_successors(project_id, found, tests.c.joined_to)


def _with_successors(project_id: int, found: FromClause, successor: Column[int]) -> CTE:
    """The ids that were found, and all that `successor` leads to from them."""
    first, row = select(found.c.id).cte(recursive=True), successor.table.alias()
    following = select(row.c[successor.name]).join(first, first.c.id == row.c.id)
    return first.union(following.where(row.c.project_id == project_id, row.c[successor.name] > 0))


def _holds(text: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """In either case. Beyond ASCII, SQLite knows no cases and Postgres only those of its locale."""
    if word.isascii():
        return text.icontains(word, autoescape=True)
    spellings = (dict.fromkeys(map(re.escape, (each, each.lower(), each.upper()))) for each in word)
    return text.regexp_match(literal("".join(f"(?:{'|'.join(each)})" for each in spellings), AnyText))
