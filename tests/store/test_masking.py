"""Signatures are stored, so the masking is a stored format. Run as a script, this pins a new version."""

import json
from dataclasses import astuple

from flakeboard.domain.failures.signatures import MASKING_VERSION, signature_of
from flakeboard.domain.parsed_reports import Failure
from flakeboard.store.results.failures import select_failures
from tests.support.failures import real_failures
from tests.support.readings import REPORTS, read

PINNED = REPORTS.parent / "masking" / f"{MASKING_VERSION}.jsonl"
REAL_PINNED = PINNED.with_suffix(".txt")
ADVICE = "The masking has changed. Raise MASKING_VERSION: see 'Changing the masking' in docs/architecture.md."
SAMPLES = sorted(REPORTS.glob("runners/*.xml"))
# Something for each mask, since the sample reports do not meet them all.
VOLATILE = (
    "expected 3 rows, got -2.5e3 in [1, 2, 3]",
    "<Cart object at 0x7fc88d0513c0> is not shop.Rate@3fa81c02",
    "no /tmp/pytest-of-ci/a0/db, /home/dev/shop/a.json, /srv/shop/b.yaml or C:\\Users\\dev\\c.json",
    "cart.go:12: refused by 127.0.0.1:54321, [::1] and localhost",
    "order f607da12-2001-41de-91a5-0398a2cde44e of request 9f86d081884c by k3Jd8sLq2ZxA in tmpab_cd123",
    "no session rhGCfV4KvUVXzvTY-x9uEA for getUserByIdOrName",
    "stale at 2026-03-01T09:15:00Z, Tue, 13 Feb and 10:28:58 after 1m2.5s",
    "assert 'a' in 'first line of it...the last line'",
    "[Errno 111], exit status 137, HTTP 503, ORA-00060 and 503 == 200",
    "so long " * 40,
)


def test_the_masking_does_not_change_without_its_version():
    pinned = [json.loads(line) for line in PINNED.read_text().splitlines()]

    assert len(pinned) > len(VOLATILE)
    assert [signature_of(Failure(*parts)) for _, *parts in pinned] == [each[0] for each in pinned], ADVICE
    assert real_signatures() == REAL_PINNED.read_text("utf-8"), ADVICE


def real_signatures():
    return "".join(dict.fromkeys(f"{way[0]}: {signature_of(failure)}\n" for way, failure in real_failures()))


def test_what_is_stored_of_a_failure_is_enough_to_mask_it_again(api, backend):
    sent = [api.run(sample.read_bytes())["attempts"]["failed"] for sample in SAMPLES]
    with backend.database.read() as tx:
        stored = select_failures(tx, limit=sum(sent) + 1)

    assert len(stored) == sum(sent) > 0
    assert [signature_of(each.failure) for each in stored] == [each.signature_text for each in stored]


if __name__ == "__main__":
    failures = [Failure("", message, "", "") for message in VOLATILE]
    failures += (failure for sample in SAMPLES for failure in read(sample.read_bytes()).failures.values())
    with PINNED.open("x") as file:  # never over an earlier pin
        file.writelines(
            f"{json.dumps([signature_of(each), *astuple(each)])}\n" for each in dict.fromkeys(failures)
        )
    REAL_PINNED.write_text(real_signatures(), "utf-8")
