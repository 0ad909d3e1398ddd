from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeboard.domain.history import Attempts
from flakeboard.store.results.packing import pack_attempts, picking_unpacker, unpack_attempts, unpack_lean

rows = st.lists(
    st.tuples(
        st.integers(1, 2**31 - 1),
        st.integers(0, 2),
        st.none() | st.floats(0, 1e5) | st.integers(0, 10**6).map(lambda ms: ms / 1000),
        st.integers(0, 255),
        st.integers(-1, 2**31 - 1),
    )
)


def attempts_of(table):
    types = {
        "test": np.int32,
        "outcome": np.uint8,
        "seconds": np.float32,
        "retry": np.uint8,
        "assertions": np.int32,
    }
    return Attempts(
        **{name: np.array([row[n] for row in table], kind) for n, (name, kind) in enumerate(types.items())}
    )


@given(rows)
def test_attempts_come_back_in_order_with_durations_to_the_microsecond(table):
    before = attempts_of(table)

    after = unpack_attempts(pack_attempts(before))

    for field in fields(Attempts):
        stored, loaded = getattr(before, field.name), getattr(after, field.name)
        if field.name == "seconds":
            np.testing.assert_allclose(loaded, stored, rtol=2e-6, atol=1e-6)
        else:
            np.testing.assert_array_equal(loaded, stored, strict=True)


@given(rows, st.data())
def test_the_attempts_of_a_few_tests_are_those_rows_of_the_whole(table, data):
    pack = pack_attempts(attempts_of(table))
    wanted = data.draw(st.lists(st.sampled_from([1, *(row[0] for row in table)]), max_size=3))
    whole = unpack_attempts(pack)
    theirs = np.isin(whole.test, wanted)

    part = picking_unpacker(wanted)(pack)

    assert (part is not None) == theirs.any()
    for field in fields(Attempts) if part else ():
        column = getattr(whole, field.name)
        expected = None if column is None else column[theirs]
        np.testing.assert_array_equal(getattr(part, field.name), expected, strict=True)


def test_a_pack_of_format_one_stays_readable():
    attempts = unpack_attempts(
        bytes.fromhex(
            "01785e4dca410ac2301404d069f120e1afb348d595b8f710a18b12b328987cc84f1191decc43b92e484c0b8230"
            "9b793333802725be0b9dd4412b727c9b425c9bb594bd64d26aaf55d76b6589a7ec38f84add8fc2e8128b771caf"
            "52fd58dd18b34dc9e7f4f8ff0e223ee591e3fadcb49f5f17b41fb40dca722e7817a006680a765f96de2db8"
        )
    )

    assert attempts.test.tolist() == [700, 3, 3]
    assert (attempts.outcome.tolist(), attempts.retry.tolist()) == ([2, 1, 0], [0, 0, 1])
    np.testing.assert_allclose(attempts.seconds, [np.nan, 0.25, 61.5])
    assert (attempts.assertions.tolist(), attempts.worker) == ([-1, 0, 4], None)


@given(rows)
def test_lean_attempts_hold_the_same_values(table):
    before = attempts_of(table)
    pack = pack_attempts(replace(before, signature=np.maximum(before.assertions, 0)))

    lean, whole = unpack_lean(pack), unpack_attempts(pack)

    for field in fields(Attempts):
        np.testing.assert_array_equal(np.asarray(getattr(lean, field.name)), getattr(whole, field.name))


def test_a_usual_upload_takes_about_a_byte_or_two_a_result():
    seconds = np.random.default_rng(1).lognormal(-3, 1.8, 10_000).round(3)
    assert len(pack_attempts(attempts_of([(n + 1, 0, s, 0, -1) for n, s in enumerate(seconds)]))) < 15_000


def test_a_newer_format_is_not_misread():
    with pytest.raises(ValueError, match="newer release"):
        unpack_attempts(b"\x02" + pack_attempts(attempts_of([]))[1:])
