"""What a commit whose message says "Fixes flake 12" does to case 12."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from flakeboard.domain.cases import stages
from flakeboard.domain.cases.case import Case, EventKind, FixMention, Stage
from flakeboard.domain.cases.change import Act, Change, noted
from flakeboard.domain.cases.fields import FIELDS
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.origin import Origin
from flakeboard.domain.parameters import MAX_ANCESTORS

# A commit from before the case was opened means another case of that number, as on an earlier server.
CLOCK_SKEW = timedelta(days=1)

_MENTION = re.compile(r"(?:([\w.-]+)/)?([1-9][0-9]{0,8}):([0-9a-f]{7,64}):([0-9]{1,10})", re.ASCII)


def parse_mentions(text: str, project: str) -> list[tuple[int, FixMention]]:
    """Reads an upload's `fixes`. Those that name another project are left out."""
    found = [_MENTION.fullmatch(part) for part in text.replace(",", " ").split()[:MAX_ANCESTORS]]
    if not all(found):
        raise InvalidError(
            "The parameter fixes must be a list of CASE:COMMIT:UNIX_TIME, with commas between."
        )
    return [
        (int(each[2]), FixMention(each[3], datetime.fromtimestamp(int(each[4]), UTC)))
        for each in found
        if each and each[1] in (None, project)
    ]


def mentioned(case: Case, mention: FixMention, run: Origin, act: Act) -> Change:
    """Every later run repeats a mention, so each counts once, and a person's edit after it stands."""
    mention = replace(mention, at=min(mention.at, act.at))
    if mention.at < case.opened_at - CLOCK_SKEW or any(
        mention.commit == earlier.commit or mention.at < earlier.at for earlier in case.fix_mentions
    ):
        return Change(case)
    replaceable = _may_replace_fix(case, run)
    case = replace(case, fix_mentions=(*case.fix_mentions, mention))
    if case.stage is Stage.CLOSED or (case.fix_commit and mention.commit.startswith(case.fix_commit)):
        return Change(case)
    said = f"Commit {mention.commit[:7]} says that it fixes this case."
    if not replaceable:
        return noted(case, act.event(EventKind.EDITED, f"{said} The fix on record stays."))

    missing = stages.missing_evidence(replace(case, fix_commit=mention.commit), Stage.VERIFYING)
    stage = case.stage if missing else Stage.VERIFYING
    change = stages.edit(case, {"fix_commit": mention.commit, "stage": stage}, act)
    if missing:
        said += f" Before it is verified, give: {', '.join(FIELDS[name].label.lower() for name in missing)}."
    events = (replace(change.events[0], text=said), *change.events[1:])
    return Change(replace(change.case, touched_at=act.at, folded=None), events)  # a person wrote the message


def _may_replace_fix(case: Case, run: Origin) -> bool:
    """A rebase, a squash or a further commit replaces an earlier mention. A backport does not."""
    fix = case.fix_commit
    if case.fix_pull_request or fix is None:
        return not case.fix_pull_request
    if not any(earlier.commit.startswith(fix) for earlier in case.fix_mentions):
        return False  # a person gave it
    has_landed = case.verification is not None and case.verification.fix.landed_at is not None
    return not has_landed or any(ancestor.startswith(fix) for ancestor in run.ancestors)
