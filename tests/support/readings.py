"""Reads reports given as text, bytes or fixtures, and sums up what was read."""

import io
from pathlib import Path

from flakeboard.junit.reader import read_reports

REPORTS = Path(__file__).parent.parent / "fixtures" / "reports"


def read(*reports, **options):
    contents = (report.encode() if isinstance(report, str) else report for report in reports)
    return read_reports(
        [(f"report-{n}.xml", io.BytesIO(data)) for n, data in enumerate(contents, 1)], **options
    )


def sample(name):
    return next(REPORTS.glob(f"*/{name}.xml")).read_bytes()


def suite(*cases, name="unit", **attributes):
    return f'<testsuite name="{name}"{_written(attributes)}>{"".join(cases)}</testsuite>'


def suites(*children, **attributes):
    return f"<testsuites{_written(attributes)}>{''.join(children)}</testsuites>"


def case(name="test_a", body="", classname="shop", **attributes):
    return f'<testcase classname="{classname}" name="{name}"{_written(attributes)}>{body}</testcase>'


def failed(name="test_a", message="boom", **attributes):
    return case(name, f'<failure message="{message}"/>', **attributes)


def _written(attributes):
    return "".join(f' {name}="{value}"' for name, value in attributes.items())


def stories(reading):
    """Each test's name and attempts: P, F or S, in lower case for a retry."""
    marks = [""] * len(reading.tests)
    for test, outcome, retry in zip(reading.test, reading.outcome, reading.retry, strict=True):
        marks[test] += outcome.name[0].lower() if retry else outcome.name[0]
    return [(identity.names.name, story) for identity, story in zip(reading.tests, marks, strict=True)]


def story(reading, name):
    """The attempts of the tests of that name, with a space between tests."""
    return " ".join(marks for found, marks in stories(reading) if found == name)


def positions(reading, name):
    return [position for position, test in enumerate(reading.test) if reading.tests[test].names.name == name]


def keys(*reports, **options):
    return [identity.key for identity in read(*reports, **options).tests]


def gradle(*cases, name="shop", timestamp="2026-03-01T09:15:00"):
    """With Gradle's attributes, in its order."""
    totals = dict.fromkeys(["tests", "skipped", "failures", "errors"], 0)
    return suite(*cases, name=name, **totals, timestamp=timestamp, hostname="build", time=1)
