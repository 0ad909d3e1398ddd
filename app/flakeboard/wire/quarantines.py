"""Quarantines, and the judgement of an upload's failures."""

from dataclasses import dataclass
from datetime import datetime

from flakeboard.wire.envelopes import Strict
from flakeboard.wire.uploads import NewFinding


@dataclass(frozen=True)
class QuarantineTerms(Strict):
    """`owner` is a person or a team. A time with no offset is UTC. Left out, `any_failure` stays."""

    reason: str
    owner: str
    expires_at: datetime
    any_failure: bool | None = None


@dataclass(frozen=True)
class QuarantineChanges(Strict):
    """What is left out stays as it is."""

    reason: str | None = None
    owner: str | None = None
    expires_at: datetime | None = None
    any_failure: bool | None = None


@dataclass(frozen=True)
class ExcusedSignature:
    id: int
    text: str


@dataclass(frozen=True)
class Ruling:
    """What a quarantine made of a failure that a gate put to it."""

    upload: int
    excused: bool
    ground: str
    why: str
    signature: int
    signature_text: str
    at: datetime


@dataclass(frozen=True)
class Quarantine:
    """`ending` is null while it is active, and then `expired`, `fixed` or `lifted`. Counts are of uploads."""

    id: int
    test: int
    classname: str
    name: str
    case: int | None
    reason: str
    owner: str
    set_at: datetime
    set_by: str | None
    expires_at: datetime
    any_failure: bool
    signatures: list[ExcusedSignature]
    active: bool
    ending: str | None
    ended_at: datetime | None
    ended_by: str | None
    excused: int
    refused: int
    latest_rulings: list[Ruling]


@dataclass(frozen=True)
class JudgedFailure:
    """One test in one `variant`, which may be empty. `group` is `new`, `known_flaky`, `broken` or `outage`.

    `message` is the failure in one line, with its real values.
    `ground` is a word for why it is excused or not, and `why` a sentence. `owner` and `expires_at` are those
    of its quarantine, if one is active. `flake_rate`, `flake_failures` and `flake_runs` are the
    test's record without this failure and its unmerged change. `on_default_branch` and `on_this_change` say
    how it does on each. `made_flaky` marks a `new` failure that comes and goes on this change's code.
    `passed_on_rerun` is for a pull request's answer, which also sees the runs that came later.
    """

    test: int
    classname: str
    name: str
    node_id: str | None
    variant: str
    group: str
    passed_on_retry: bool
    failed_attempts: int
    signature: int
    signature_text: str
    excused: bool
    ground: str
    why: str
    verdict: str
    flake_rate: float | None
    flake_failures: int | None
    flake_runs: int | None
    owner: str | None
    expires_at: str | None
    case: int | None
    page: str
    case_page: str | None
    message: str = ""
    on_this_change: str | None = None
    on_default_branch: str | None = None
    made_flaky: bool = False
    passed_on_rerun: bool = False


@dataclass(frozen=True)
class Judgement:
    """`failures` may be cut short, with what keeps the run red first. The counts never are.

    `failed` counts the tests that failed in the end, `excused` those of them that a quarantine excuses.
    `retried` counts those that passed on a retry, `retried_excused` likewise. `groups` counts them all.
    `tests_never_reached` is above 0 where the run lacks tests that usually run, as after an early stop.
    `outage` is a sentence if the upload is one. `introduced` holds the new hollow passes and hazards.
    """

    upload: int
    page: str
    failed: int
    excused: int
    retried: int
    retried_excused: int
    groups: dict[str, int]
    outage: str | None
    tests_never_reached: int
    failures: list[JudgedFailure]
    introduced: list[NewFinding]
