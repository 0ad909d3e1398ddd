"""What real runners reported of one test that was written to fail in many ways.

Each way was run again with its lines moved, in another folder and with other values; some also with
retries, with coverage, or with pytest's `--tb=short`, `long` and `native`. Folders were renamed.
"""

import gzip
import json

from flakeboard.domain.parsed_reports import Failure
from tests.support.reports import FIXTURES


def real_failures():
    """Each with its way of failing: the runner, and a number."""
    lines = gzip.decompress((FIXTURES / "masking" / "real_failures.jsonl.gz").read_bytes()).splitlines()
    return [((runner, number), Failure(*parts)) for runner, number, *parts in map(json.loads, lines)]
