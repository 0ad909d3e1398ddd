"""Small JUnit reports, written from a table of outcomes."""

import hashlib
from pathlib import Path
from xml.sax.saxutils import quoteattr

FIXTURES = Path(__file__).parents[1] / "fixtures"


def report(outcomes, classname="tests.test_shop", message="TimeoutError: no answer after 500 ms"):
    """`outcomes` maps a test's name to "pass", "fail", "skip" or "retry" (failed, then passed)."""
    said = f"message={quoteattr(message)}"
    bodies = {
        "pass": "",
        "fail": f"<failure {said}/>",
        "skip": "<skipped/>",
        "retry": f"<flakyFailure {said}/>",
    }
    cases = (
        f'<testcase classname={quoteattr(classname)} name={quoteattr(name)} time="0.25">'
        f"{bodies[outcome]}</testcase>"
        for name, outcome in outcomes.items()
    )
    return f'<testsuite name="unit">{"".join(cases)}</testsuite>'.encode()


def sha(label):
    return hashlib.sha1(str(label).encode()).hexdigest()
