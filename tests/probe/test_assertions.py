import pytest

SOURCE = """
import unittest
from unittest import mock
import pytest

class Unprintable:
    def __repr__(self): raise SystemExit("repr was called")

@pytest.fixture(scope="session")
def wide():
    assert True

def test_two(wide):
    assert Unprintable()
    assert 1 + 1 == 2

def test_early_return():
    if True: return
    assert False

def test_loop():
    for n in range(3):
        assert n < 3

def test_helper_in_conftest(check): check()

def test_raises():
    with pytest.raises(ZeroDivisionError):
        1 / 0

def test_mock():
    mock.Mock().assert_not_called()

def test_stops_at_failure():
    assert 1 == 2
    assert True

class TestOld(unittest.TestCase):
    def test_unittest(self):
        self.assertEqual([1], [1])
        with self.assertRaises(KeyError):
            {}[0]
"""
CONFTEST = """
import pytest

@pytest.fixture
def check():
    def check():
        assert True
    return check
"""
COUNTS = {
    "test_two": "2",
    "test_early_return": "0",
    "test_loop": "3",
    "test_helper_in_conftest": "1",
    "test_raises": "1",
    "test_mock": "1",
    "test_stops_at_failure": "1",
    "test_unittest": "2",
}


def counts(session):
    return {case.name: case.attributes.get("assertions") for case in session.cases}


@pytest.mark.parametrize("options", [[], ["--import-mode=importlib"], ["-n1"]], ids=str)
def test_each_kind_of_check_is_counted(workspace, options):
    workspace.write("conftest.py", CONFTEST)
    session = workspace.pytest(*options, source=SOURCE)
    assert counts(session) == COUNTS
    assert "assert 1 == 2" in session.output


def test_counts_survive_warm_caches_and_follow_an_edit(workspace):
    workspace.write("conftest.py", CONFTEST)
    workspace.pytest(source=SOURCE, observe=False)  # fills pytest's own cache
    assert counts(workspace.pytest()) == COUNTS
    assert counts(workspace.pytest()) == COUNTS
    assert counts(workspace.pytest(source=SOURCE.replace("range(3)", "range(2)")))["test_loop"] == "2"


def test_a_count_that_cannot_be_taken_is_unknown_and_not_zero(workspace):
    plain = workspace.pytest("--assert=plain", source="def test_it(): assert True")
    doctest = workspace.pytest("--doctest-modules", source='"""\n>>> 1\n1\n"""')
    assert counts(plain) == counts(doctest) == {"test_it": None}
    assert "assertions" in plain.run["unseen"]
