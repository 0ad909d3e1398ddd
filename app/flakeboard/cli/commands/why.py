"""`flakeboard why`."""

from collections.abc import Iterator
from dataclasses import asdict

import click

from flakeboard.cli import triage
from flakeboard.cli.triage import TriageSession, percent, terminal, triage_command
from flakeboard.client import next_step
from flakeboard.client.triage import Json, names_of
from flakeboard.domain.wording import plural

_COLOURS = {"flaky": "yellow", "suspect": "yellow", "broken": "red", "stable": "green"}
_VARIANTS_SHOWN = 4


@click.command("why", short_help="Explain a test, and say what to do next.")
@click.argument("wanted", metavar="TEST")
@triage_command
def command(session: TriageSession, wanted: str) -> None:
    """Give a test's verdict, rates, best clue, latest failure and the next command.

    TEST is a node id, any part of a name, or a test's id.
    """
    server = session.server
    test = server.find_test(wanted)
    case = server.send("GET", f"/cases/{test['case']}") if test["case"] else None
    failure, quarantine = server.latest_failure(test["id"]), server.quarantine_of(test["id"])
    if case and (case["stage"] != "closed" or test["verdict"] not in ("suspect", "broken")):
        step = next_step.for_case(case, session.destination, test)
    else:
        step = next_step.for_test(test, session.destination)
    link = server.link(f"/tests/{test['id']}")

    def show() -> None:
        _show_test(test)
        triage.show_failure(failure)
        if quarantine:
            until = f"until {triage.moment(quarantine['expires_at'])}, with {quarantine['owner']}"
            terminal.say("Gate", f"In quarantine {until}: {quarantine['reason']}")
        if case:
            assignee = f", assigned to {case['assignee']}" if case["assignee"] else ""
            terminal.say("Case", f"{case['id']}: {triage.stage_of(case)}{assignee}")
            triage.show_progress(case)
        triage.show_next(step, link)

    found = {"test": test, "latest_failure": failure, "quarantine": quarantine, "case": case}
    session.answer(found | {"next": asdict(step), "link": link}, show)


def _show_test(test: Json) -> None:
    terminal.say("Test", names_of(test).as_typed)
    terminal.say("Verdict", f"{test['verdict']}. {test['reason']}", _COLOURS.get(test["verdict"]))
    triage.say_lines("Rate", _rates(test))
    for clue in test["clues"][:1]:
        triage.say_lines("Clue", [clue["summary"], f"Try: {clue['experiment']}"])
    triage.say_lines("Differs", (each["summary"] for each in test["divergences"]))
    triage.say_lines("Hazard", (each["summary"] for each in test["hazards"]), "yellow")
    if test["owners"]:
        terminal.say("Owners", ", ".join(test["owners"]))


def _rates(test: Json) -> Iterator[str]:
    if rate := test["flake_rate"]:
        interval = f"95% interval {percent(rate['low'])} to {percent(rate['high'])}"
        yield f"{percent(rate['value'])}: {rate['failures']:,} of {plural(rate['runs'], 'run')} ({interval})"
    if test.get("recent_rate") is not None:
        yield f"{percent(test['recent_rate'])} lately"
    if len(variants := test.get("variants", ())) > 1:
        for each in variants[:_VARIANTS_SHOWN]:
            counts = f"{each['failures']:,} of {plural(each['runs'], 'run')}"
            yield f"{percent(each['recent_rate'])} lately on {each['variant'] or 'no variant'} ({counts})"
    for side, attempts in (("in CI", test["ci_attempts"]), ("locally", test["local_attempts"])):
        if executed := attempts["passed"] + attempts["failed"]:
            yield f"failed {attempts['failed']:,} of {plural(executed, 'attempt')} {side}"
