"""Shrinks a list to the part that matters (Zeller and Hildebrandt's delta debugging)."""

from collections.abc import Callable, Iterator
from itertools import pairwise

# Cutting finer than this only pays when many tests are needed together, and costs a run for every piece.
MOST_PIECES = 8

Part = tuple[str, ...]


def shrink(whole: Part, suffices: Callable[[Part], bool]) -> Part:
    """A part of `whole`, in its order, that suffices and from which no piece can be dropped.

    It moves only on a positive answer, so a miss by chance costs time and never loses the culprit.
    """
    pieces = 2
    tried: set[Part] = set()
    while len(whole) > 1:
        for part, next_pieces in _smaller(whole, pieces):
            if part not in tried and suffices(part):
                whole, pieces = part, min(next_pieces, len(part))
                break
            tried.add(part)
        else:
            if pieces >= min(len(whole), MOST_PIECES):
                break
            pieces = min(pieces * 2, len(whole), MOST_PIECES)
    return whole


def _smaller(whole: Part, pieces: int) -> Iterator[tuple[Part, int]]:
    """`whole` without each piece in turn. Early pieces go first: the latest tests are the likeliest."""
    cuts = [len(whole) * n // pieces for n in range(pieces + 1)]
    for start, end in pairwise(cuts):
        yield whole[:start] + whole[end:], max(pieces - 1, 2)
