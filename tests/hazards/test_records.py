import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.hazards.observations import Observation, RunRecord, parse_observation, parse_run_record
from flakeboard.domain.hazards.resources import clean_pattern, hazards_of, matches

ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=3), max_leaves=6
)


@pytest.mark.parametrize(
    "text",
    [None, "", "{", "[]", "{}", '{"v":2}', '{"v":1,"written":"x"}', "[" * 100_000],
    ids=lambda text: repr(text)[:30],
)
def test_an_unreadable_record_is_not_taken_for_a_clean_one(text):
    assert parse_observation(text) is None


def test_what_does_not_fit_is_left_out_and_the_rest_kept():
    text = json.dumps({"v": 1, "later": 1, "written": ["a", 7, "", "a", "b\0\ud800", "c" * 9000]})
    assert parse_observation(text) == Observation(written=("a", "b\ufffd\ufffd", "c" * 500))


def test_a_run_record_explains_its_gaps():
    text = '{"v":1,"complete":false,"running":"a.py::b","runtime":"python3.9","unseen":["off","new"]}'
    gaps = ("The probe was turned off.", "Not observed: new.")
    assert parse_run_record(text) == RunRecord(False, None, "a.py::b", "python3.9", gaps)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.dictionaries(
        st.sampled_from(["written", "read", "leaked", "unseen", "running", "exit_status"]), ANY_JSON
    )
)
def test_any_record_gives_text_that_can_be_stored(fields):
    text = json.dumps({"v": 1, **fields})
    assert parse_run_record(text) is not None
    for hazard in hazards_of(parse_observation(text) or Observation()):
        assert b"\0" not in hazard.summary.encode()


@pytest.mark.parametrize(
    ("pattern", "resource", "expected"),
    [
        ("var/app.log", "var/app.log", True),
        ("var/app.log", "var/app.log.1", False),
        ("var/", "var/log/app.log", True),
        ("var/", "variant", False),
        ("*.log", "~/a/b.log", True),
        ("*/cache/", "cache/a", True),
        ("*/cache/", "~/app/cache/a", True),
        ("*/cache/", "~/nocache/a", False),
        ("$APP_*", "$APP_MODE", True),
        ("[::1]:80", "[::1]:80", True),
        ("a?", "ab", False),
        ("*a" * 40 + "b", "a" * 400, False),
    ],
)
def test_patterns(pattern, resource, expected):
    assert matches(resource, [pattern]) is expected


@pytest.mark.parametrize("pattern", ["", "  ", "*", "**", "a\nb", "a\0", "x" * 501])
def test_a_useless_pattern_is_refused(pattern):
    with pytest.raises(InvalidError):
        clean_pattern(pattern)


@pytest.mark.parametrize(
    ("observation", "expected"),
    [
        (Observation(written=("~/db",), read=("~/db",), found=("~/db",)), [("writes_live_state", "~/db")]),
        (Observation(read=("~/db",)), [("reads_live_state", "~/db")]),
        (Observation(read=("~/live/", "~/.cache/")), [("reads_live_state", "~/live")]),
        (Observation(found=("~/lock", "~/folder/")), [("reads_live_state", "~/lock")]),
        (Observation(missing=("~/lock",), fixtures=("data.csv",)), []),
        (Observation(written=("~/.cache/pip/x", ".hypothesis/examples/1", ".coverage.vm.*")), []),
        (Observation(leaked=("$HOME", "$KMP_INIT_AT_FORK")), [("leaks_state", "$HOME")]),
        (Observation(servers=("localhost:5432",)), [("shared_server", "localhost:5432")]),
        (Observation(written=(*(f"out/{n}" for n in range(6)), "out/a/b")), [("writes_live_state", "out/*")]),
    ],
)
def test_the_hazards_of_one_attempt(observation, expected):
    assert [(hazard.kind, hazard.resource) for hazard in hazards_of(observation)] == expected


def test_allowing_a_hazards_resource_as_it_is_shown_clears_it():
    observation = Observation(
        written=(*(f"out/{n}" for n in range(6)), "job-*.log", "./*", "a[1]"), leaked=("working directory",)
    )
    shown = [clean_pattern(hazard.resource) for hazard in hazards_of(observation)]
    assert len(shown) == 5
    assert hazards_of(observation, shown) == ()
