"""The findings that hold now, each with when it appeared."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import bindparam, delete, insert, select, update

from flakeboard.domain.records import Finding
from flakeboard.store.database import Transaction
from flakeboard.store.tables.analyses import findings

_FINDINGS = select(findings.c.test_id, findings.c.kind, findings.c.side, findings.c.summary)
_ONE = (
    (findings.c.test_id == bindparam("this_test"))
    & (findings.c.kind == bindparam("this_kind"))
    & (findings.c.side == bindparam("this_side"))
)


def save_findings(
    tx: Transaction, project_id: int, latest: Iterable[Finding], newest_upload: int, now: datetime
) -> None:
    before = {f.key: f for f in list_findings(tx, project_id)}
    after = {f.key: f for f in latest}
    if gone := [_which(finding) for key, finding in before.items() if key not in after]:
        tx.execute(delete(findings).where(_ONE), gone)
    if reworded := [
        _which(f) | {"summary": f.summary} for key, f in after.items() if before.get(key, f) != f
    ]:
        tx.execute(update(findings).where(_ONE), reworded)
    if new := [asdict(f) | {"test_id": f.test} for key, f in after.items() if key not in before]:
        appearance = {"project_id": project_id, "appeared_at": now, "appeared_with": newest_upload}
        tx.execute(insert(findings).values(appearance), new)


def list_findings(
    tx: Transaction, project_id: int, kinds: Sequence[str] = (), since_upload: int = 0
) -> list[Finding]:
    query = _FINDINGS.where(findings.c.project_id == project_id, findings.c.appeared_with >= since_upload)
    if kinds:
        query = query.where(findings.c.kind.in_(kinds))
    return [Finding(*row) for row in tx.execute(query.order_by(*_FINDINGS.selected_columns[:3]))]


def _which(finding: Finding) -> dict[str, object]:
    return {"this_test": finding.test, "this_kind": finding.kind, "this_side": finding.side}
