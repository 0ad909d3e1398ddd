"""`flakeboard quarantine`."""

from datetime import UTC, datetime, timedelta

import click

from flakeboard.cli.database import print_table
from flakeboard.cli.options import iso_time
from flakeboard.cli.triage import TriageSession, moment, say_lines, terminal, triage_command
from flakeboard.client.triage import Json, names_of
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.domain.quarantine.record import USUAL_TERM
from flakeboard.domain.wording import plural

_MOST_DAYS = 36_500  # keeps the date in range; the server has the real limit

test_argument = click.argument("test", required=False)
case_option = click.option(
    "--case", type=click.IntRange(1, MAX_NUMBER), metavar="N", help="All tests of a case, in place of TEST."
)


@click.group("quarantine")
def command() -> None:
    """List, add and lift the quarantines that --gate excuses."""


@command.command("list")
@click.option("--ended", is_flag=True, help="Those that have ended, in place of the active ones.")
@triage_command
def list_(session: TriageSession, ended: bool) -> None:
    """List quarantines, the soonest to expire first."""
    found = session.server.items("/quarantines", {"active": str(not ended).lower()})

    def show() -> None:
        if not found:
            click.echo("No quarantine has ended." if ended else "No test is in quarantine.")
            return
        headings = ("ENDED" if ended else "EXPIRES", "OWNER", "CASE", "EXCUSED", "REFUSED", "TEST", "REASON")
        print_table(headings, [_row(each) for each in found])

    session.answer({"items": found}, show)


def _row(held: Json) -> tuple[object, ...]:
    end = f"{moment(held['ended_at'])}, {held['ending']}" if held["ending"] else moment(held["expires_at"])
    name, reason = names_of(held).as_typed, " ".join(held["reason"].split())
    return end, held["owner"], held["case"] or "-", held["excused"], held["refused"], name, reason


@command.command("add")
@test_argument
@case_option
@click.option("--reason", required=True, help="Why it may fail for now.")
@click.option("--owner", required=True, metavar="NAME", help="The person or team that will mend it.")
@click.option(
    "--days", type=click.IntRange(1, _MOST_DAYS), metavar="N", help=f"How long. [default: {USUAL_TERM.days}]"
)
@click.option("--until", metavar="TIME", callback=iso_time, help="When it expires, in ISO 8601.")
@click.option(
    "--any-failure/--known-failures",
    default=None,
    help="Excuse every way of failing, or only those seen so far. [default: those seen]",
)
@triage_command
def add(
    session: TriageSession,
    test: str | None,
    case: int | None,
    reason: str,
    owner: str,
    days: int | None,
    until: str | None,
    any_failure: bool | None,
) -> None:
    """Quarantine TEST, or change its quarantine. TEST is named as for `why`."""
    if days and until:
        raise click.UsageError("Give either --days or --until.")
    until = until or (datetime.now(UTC) + timedelta(days=days or USUAL_TERM.days)).isoformat()
    terms = {"reason": reason, "owner": owner, "expires_at": until, "any_failure": any_failure}
    answer = session.server.send("PUT", f"{_subject(session, test, case)[0]}/quarantine", terms)
    made = answer["items"] if case else [answer]
    broken = {each["id"] for each in session.server.items("/tests", {"verdict": "broken"})}
    for each in made:
        if each["test"] in broken:
            terminal.warn(f"{names_of(each).as_typed} is broken, so the gate will not excuse it.")

    def show() -> None:
        for each in made:
            terminal.say("Added", f"{names_of(each).as_typed}, until {moment(each['expires_at'])}", "green")
            known = [signature["text"] for signature in each["signatures"]]
            say_lines("Excuses", ["any failure"] if each["any_failure"] else known)

    session.answer({"items": made}, show)


@command.command("lift")
@test_argument
@case_option
@triage_command
def lift(session: TriageSession, test: str | None, case: int | None) -> None:
    """End the quarantine of TEST. Lifting none is no error."""
    path, tests = _subject(session, test, case)
    held = [each for each in session.server.items("/quarantines") if each["test"] in tests]
    session.server.client.request("DELETE", f"{path}/quarantine")
    lifted = [{name: each[name] for name in ("id", "test", "classname", "name")} for each in held]

    def show() -> None:
        terminal.say("Lifted", plural(len(held), "quarantine") if held else "nothing: none was active")
        say_lines("", (names_of(each).as_typed for each in held))

    session.answer({"lifted": lifted}, show)


def _subject(session: TriageSession, test: str | None, case: int | None) -> tuple[str, set[int]]:
    """Its path in the API, and the ids of its tests."""
    if (test is None) == (case is None):
        raise click.UsageError("Give either TEST or --case N.")
    if test is None:
        return f"/cases/{case}", {t["id"] for t in session.server.send("GET", f"/cases/{case}")["tests"]}
    found = session.server.find_test(test)["id"]
    return f"/tests/{found}", {found}
