import os
from xml.etree import ElementTree

import pytest

from flakeboard.domain.failures.signatures import signature_of
from tests.support.readings import read

EVERY_OUTCOME = """
import pytest

@pytest.fixture
def bad_setup(): raise RuntimeError("in setup")

@pytest.fixture
def bad_teardown():
    yield
    raise RuntimeError("in teardown")

def test_pass(): print("quiet")
def test_fail(): print("loud <&> \\x1b \\x00"); raise ValueError("bad \\x07 ]]>")
def test_skip(): pytest.skip("not today")
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail
def test_xpass(): pass
def test_setup(bad_setup): pass
def test_teardown(bad_teardown): pass
def test_both(bad_teardown): assert False
"""
FAILS_ONCE = """
seen = []
def test_once():
    seen.append(1)
    print('attempt', len(seen))
    assert len(seen) > 1
    assert True
def test_next(): pass
"""
TWO_AND_A_HALF = "import os\ndef test_first(): pass\ndef test_second(): {}\ndef test_third(): pass"


@pytest.mark.parametrize("options", [[], ["-n1"]], ids=str)
def test_each_attempt_is_one_case_in_order(workspace, options):
    session = workspace.pytest(*options, source=EVERY_OUTCOME)
    assert session.outcomes == [
        ("test_pass", "passed"),
        ("test_fail", "failure"),
        ("test_skip", "skipped"),
        ("test_xfail", "skipped"),
        ("test_xpass", "passed"),
        ("test_setup", "error"),
        ("test_teardown", "error"),
        ("test_both", "failure"),
    ]
    assert [case.element.findtext("system-out") for case in session.cases[:2]] == [
        None,
        "loud <&> #x1B #x00\n",
    ]
    assert (session.code, session.run["complete"], session.run["exit_status"]) == (1, True, 1)


def test_tests_have_the_names_that_pytests_own_report_gives_them(workspace):
    workspace.write("a.b/test_broken.py", "import nothing_of_the_kind")
    workspace.write("a.b/test_skipped.py", "import pytest\npytest.skip(allow_module_level=True)")
    session = workspace.pytest(
        *(
            "--junitxml=own.xml",
            "--junit-prefix=api",
            "-ojunit_suite_name=unit",
            "--continue-on-collection-errors",
        ),
        source="""
        import pytest

        class TestOuter:
            class TestInner:
                @pytest.mark.parametrize("value", ["a::b", "c/d.py", '[<"é">]', "tab\\t"])
                def test_it(self, value): pass
        """,
    )

    def names(suite):
        return suite.get("name"), [
            (case.get("classname"), case.get("name")) for case in suite.iter("testcase")
        ]

    assert len(session.cases) == 6
    assert names(session.suite) == names(ElementTree.parse(workspace.root / "own.xml").getroot()[0])


@pytest.mark.parametrize("options", [[], ["-n1"]], ids=str)
def test_a_retry_is_an_attempt_of_its_own(workspace, options):
    session = workspace.pytest("--reruns=2", *options, source=FAILS_ONCE)
    assert [
        (c.name, c.outcome, c.attributes["retry"], c.attributes["assertions"]) for c in session.cases
    ] == [
        ("test_once", "failure", "0", "1"),
        ("test_once", "passed", "1", "2"),
        ("test_next", "passed", "0", "0"),
    ]
    assert [c.element.findtext("system-out") for c in session.cases] == ["attempt 1\n", "attempt 2\n", None]


def test_subtests_are_part_of_their_test(workspace):
    session = workspace.pytest(
        source="""
        import unittest, pytest

        def test_fixture(subtests):
            for n in range(3):
                with subtests.test(n=n):
                    assert n != 1

        def test_one_skipped(subtests):
            with subtests.test():
                pytest.skip()

        class TestOld(unittest.TestCase):
            def test_unittest(self):
                for n in range(3):
                    with self.subTest(n=n):
                        self.assertNotEqual(n, 1)
        """
    )
    assert session.outcomes == [
        ("test_fixture", "failure"),
        ("test_one_skipped", "passed"),
        ("test_unittest", "failure"),
    ]


def test_workers_share_one_report_and_a_dead_one_fails_its_test(workspace):
    workspace.write("test_broken.py", "import nothing_of_the_kind")
    session = workspace.pytest("-n2", source=TWO_AND_A_HALF.format("os._exit(9)"))
    assert sorted(session.outcomes) == [
        ("test_broken", "error"),
        ("test_first", "passed"),
        ("test_second", "error"),
        ("test_third", "passed"),
    ]
    assert len({case.attributes["worker"] for case in session.cases if case.name != "test_broken"}) > 1


@pytest.mark.parametrize(("crashed", "blamed"), [(False, []), (True, [("test_second", "error")])])
def test_a_session_that_dies_leaves_what_it_had_finished(workspace, crashed, blamed):
    session = workspace.pytest(source=TWO_AND_A_HALF.format("os._exit(9)"), crashed=crashed)
    assert session.outcomes == [("test_first", "passed"), *blamed]
    assert (session.run["complete"], session.run["running"]) == (False, "test_it.py::test_second")


def test_an_interrupted_test_has_no_outcome(workspace):
    session = workspace.pytest(source=TWO_AND_A_HALF.format("raise KeyboardInterrupt"), crashed=True)
    assert session.outcomes == [("test_first", "passed")]
    assert (session.code, session.run["complete"], session.run["exit_status"]) == (2, False, 2)


@pytest.mark.parametrize("option", ["--collect-only", "--setup-plan", "--help"])
def test_a_session_that_runs_no_test_writes_no_report(workspace, option):
    session = workspace.pytest(option, source="def test_it(): pass")
    assert (session.code, session.reports) == (0, [])


def test_with_observing_off_outcomes_are_still_reported(workspace):
    session = workspace.pytest(source="def test_it(): open('state', 'w').close()", observe=False)
    assert session.records == {"test_it": None}
    assert session.run["unseen"] == ["off"]


def test_a_seed_decides_the_order_and_keeps_a_module_together(workspace):
    for module in "abc":
        workspace.write(f"test_{module}.py", "".join(f"def test_{module}{n}(): pass\n" for n in range(4)))

    def order(*arguments, seed):
        session = workspace.pytest(*arguments, seed=seed)
        assert session.suite.get("seed") == seed
        return [case.name for case in session.cases]

    first = order(seed="1")
    assert sorted(first) != first != order(seed="2")
    assert all(len({name[:-1] for name in first[at : at + 4]}) == 1 for at in (0, 4, 8))
    assert order("-n1", "-k", "not 2", seed="1") == [name for name in first if "2" not in name]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_that_runs_on_cannot_spoil_the_report(workspace):
    session = workspace.pytest(
        source="""
        import os

        def test_it():
            child = os.fork()
            assert child, "the child fails, and at greater length than the parent passes"
            os.waitpid(child, 0)
        """
    )
    assert session.outcomes == [("test_it", "passed")]


@pytest.mark.parametrize("options", [["--tb=no"], ["--tb=line", "-n1"]], ids=str)
def test_a_failure_keeps_its_source_whatever_the_style_of_traceback(workspace, options):
    session = workspace.pytest(*options, source="def test_a():\n    total = 2\n    assert total == 3")

    (failure,) = read(session.reports[0]).failures.values()
    assert signature_of(failure) == "assert <n> == <n> · in: assert total == 3"
    assert "assert total" not in session.output
    assert "pluggy" not in failure.text
