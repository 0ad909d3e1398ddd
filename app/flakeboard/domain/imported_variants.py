"""Gives imported uploads the variant of the live job that continues them, since CI services do not say it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from flakeboard.domain.history import Attempts, Upload
from flakeboard.domain.origin import Env


def with_live_variants(
    uploads: Sequence[Upload], attempts: Mapping[int, Attempts], sizes: Mapping[int, int]
) -> Sequence[Upload]:
    """Without this, a test that is broken in the imported runs would look newly broken in the first live one.

    An artifact whose tests run live in several variants stays without one.
    """
    unnamed = [each for each in uploads if each.origin.imported and not each.origin.variant]
    if not unnamed:
        return uploads
    live = [each for each in uploads if each.origin.env is Env.CI and not each.origin.imported]
    jobs = [(each.origin.variant, np.unique(attempts[each.id].test)) for each in _fullest(live, sizes)]
    adopted = {}
    for artifact in _fullest(unnamed, sizes):
        tests = np.unique(attempts[artifact.id].test)
        variants = {
            variant
            for variant, its in jobs
            if 2 * len(np.intersect1d(tests, its, assume_unique=True)) > min(len(tests), len(its))
        }
        if len(variants) == 1:
            adopted[artifact.origin.shard] = variants.pop()
    renamed = {
        each.id: replace(each, origin=replace(each.origin, variant=adopted.get(each.origin.shard)))
        for each in unnamed
    }
    return [renamed.get(each.id, each) for each in uploads]


def _fullest(uploads: Sequence[Upload], sizes: Mapping[int, int]) -> list[Upload]:
    """One for each job. The latest may have stopped early."""
    ordered = sorted(uploads, key=lambda each: (sizes[each.id], each.at, each.id))
    return list({(each.origin.shard, each.origin.variant): each for each in ordered}.values())
