from collections import defaultdict

from flakeboard.domain.failures.signatures import signature_of
from tests.support.failures import real_failures

# With `includeRetries`, Playwright reports only the first error of a retry.
SEVERAL_ERRORS = {("playwright", number) for number in (8, 9, 13, 14)}
# Two assertions that expect the same value, in one Java method or at one column.
ALIKE_BUT_FOR_THE_LINE = {("junit5", 3), ("junit5", 4), ("playwright", 10), ("playwright", 11)}


def test_repeats_share_a_signature_and_other_failures_do_not():
    signatures, ways = defaultdict(set), defaultdict(set)
    for way, failure in real_failures():
        signature = signature_of(failure)
        signatures[way].add(signature)
        ways[way[0], signature].add(way)

    split = {way for way, its in signatures.items() if len(its) > 1}
    merged = {way for sharing in ways.values() if len(sharing) > 1 for way in sharing}
    assert len(signatures) == 180
    assert (split, merged) == (SEVERAL_ERRORS, SEVERAL_ERRORS | ALIKE_BUT_FOR_THE_LINE)
