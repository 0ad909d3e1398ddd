"""The manual says what the code does."""

import os
import re
from collections import defaultdict
from pathlib import Path

import click
import pytest

from flakeboard.settings import Settings
from tests.support.commands import every_command, options_of
from tests.support.databases import sqlite_only

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def test_every_server_setting_is_listed_with_its_default():
    table = (ROOT / "docs/settings.md").read_text().partition("## Clients")[0]
    listed = dict(re.findall(r"^\| `FLAKEBOARD_(\w+)` \| ([^|]*?) ?\|", table, re.MULTILINE))

    assert listed.keys() == {name.upper() for name in Settings.model_fields}
    for name, field in Settings.model_fields.items():
        if not field.default_factory:
            expected = "" if field.default in (None, ()) else f"`{str(field.default).lower()}`"
            assert listed[name.upper()] == expected


def test_every_variable_that_a_page_names_is_a_listed_setting():
    listed = set(re.findall(r"FLAKEBOARD_[A-Z_]*[A-Z]", (ROOT / "docs/settings.md").read_text()))
    assert {
        name for page in PAGES for name in re.findall(r"FLAKEBOARD_[A-Z_]*[A-Z]", page.read_text())
    } == listed


@sqlite_only
def test_every_export_is_listed_with_its_columns(api):
    api.run({"test_pay": "pass"})
    rows = re.findall(r"^\| `(\w+)` \| .* \| (`.*`) \|$", (ROOT / "docs/pages.md").read_text(), re.MULTILINE)

    assert {name: re.findall(r"`(\w+)`", columns) for name, columns in rows} == {
        name: api.client.get(f"{api.path}/exports/{name}.csv").text.splitlines()[0].split(",")
        for name in ("tests", "attempts", "cases")
    }


def cli_reference():
    """Each command's help, with an option that several share described under the first of them only."""
    first_seen_in = {}
    sections = []
    # `run` goes first, since it has nearly all of the shared options.
    for context in sorted(every_command(), key=lambda context: context.command_path != "flakeboard run"):
        name = context.command_path
        own, shared = [], defaultdict(list)
        for option in context.command.params:
            if isinstance(option, click.Option) and (record := option.get_help_record(context)):
                if (first := first_seen_in.setdefault(record, name)) == name:
                    own.append(record)
                else:
                    shared[first].append(f"`{option.opts[-1]}`")

        formatter = context.make_formatter()
        context.command.format_usage(context, formatter)
        context.command.format_help_text(context, formatter)
        if own:
            with formatter.section("Options"):
                formatter.write_dl(own)
        sections.append(f"## {name}\n\n```text\n{formatter.getvalue()}```\n")
        if shared:
            lists = [
                f"{', '.join(options)} as for [`{first.partition(' ')[2]}`](#{first.replace(' ', '-')})"
                for first, options in shared.items()
            ]
            sections.append(f"Also {'; '.join(lists)}.\n")
    note = "`make cli-reference` writes this page from each command's `--help`."
    return "\n".join([f"# Commands\n\n{note}\n", *sections])


def test_the_command_reference_is_current():
    page = ROOT / "docs/cli.md"
    if os.environ.get("WRITE_CLI_REFERENCE"):
        page.write_text(cli_reference())
    assert page.read_text() == cli_reference(), "Run `make cli-reference`."


def test_every_option_that_a_page_gives_a_command_exists():
    options = {context.command_path: options_of(context) for context in every_command()}
    used = {
        (command, option)
        for page in PAGES
        for command, rest in re.findall(rf"({'|'.join(options)}) ([^`\n|#]*)", page.read_text())
        for option in re.findall(r"(?<!\S)--[a-z][a-z-]*", f" {rest}".partition(" -- ")[0])
    }
    assert used
    assert {(command, option) for command, option in used if option not in options[command]} == set()


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
