"""What is looked up to set a quarantine, or to judge a failure by one."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, false, func, select

from flakeboard.domain.analysis.default_branch import is_proposal
from flakeboard.domain.history import Upload
from flakeboard.domain.quarantine.record import Signature
from flakeboard.store.batches import batches
from flakeboard.store.database import Transaction
from flakeboard.store.tables.failures import failures, signatures
from flakeboard.store.tables.uploads import uploads

_SIGNATURES = select(signatures.c.id, signatures.c.text).join_from(failures, signatures).distinct()


def signatures_in(tx: Transaction, test_ids: Sequence[int], upload_ids: Iterable[int]) -> list[Signature]:
    """Of these tests' failed attempts in these uploads."""
    query = _SIGNATURES.where(failures.c.test_id.in_(test_ids))
    queries = (query.where(failures.c.upload_id.in_(batch)) for batch in batches(upload_ids))
    return [
        Signature(*row) for row in sorted({(r.id, r.text) for query in queries for r in tx.execute(query)})
    ]


def signatures_first_seen(tx: Transaction, test_ids: Sequence[int]) -> dict[Signature, datetime]:
    """When each way in which these tests have failed first arrived. The latest comes first."""
    first = func.min(uploads.c.received_at)
    query = (
        select(signatures.c.id, signatures.c.text, first)
        .select_from(failures.join(signatures).join(uploads, uploads.c.id == failures.c.upload_id))
        .where(failures.c.test_id.in_(test_ids))
        .group_by(signatures.c.id)
        .order_by(first.desc(), signatures.c.id)
    )
    return {Signature(its_id, text): at for its_id, text, at in tx.execute(query)}


def find_signature(tx: Transaction, project_id: int, signature_id: int) -> Signature | None:
    own = (signatures.c.project_id == project_id) & (signatures.c.id == signature_id)
    text = tx.scalar(select(signatures.c.text).where(own))
    return None if text is None else Signature(signature_id, text)


def earlier_on_branch(tx: Transaction, project_id: int, upload: Upload, limit: int) -> list[int]:
    """Uploads of the same pull request or branch, in the same variant and place. Newest first."""
    origin = upload.origin
    same = ["env", "variant", "pull_request"]
    if origin.pull_request is None:
        same.append("branch")
    if origin.env == "local":
        same.append("host")
    return _earlier(tx, project_id, upload, same, limit)


def uploads_of_change(
    tx: Transaction, project_id: int, upload: Upload, default_branch: str | None
) -> list[int]:
    """Those of its pull request or its branch, or else of its edited tree. Newest first."""
    origin = upload.origin
    same: ColumnElement[bool] = false()
    if origin.pull_request is not None:
        same |= uploads.c.pull_request == origin.pull_request
    if origin.branch not in (None, default_branch):
        # A push to a pull request's branch has no number. Forks may share a branch's name.
        numbered_alike = origin.pull_request is None or uploads.c.pull_request.is_(None)
        same |= (uploads.c.branch == origin.branch) & numbered_alike
    if origin.dirty and origin.tree:
        same |= uploads.c.tree == origin.tree
    if (
        origin.commit and origin.trigger and is_proposal(origin)
    ):  # a fork's run may have no number, and be on its own `main`
        same |= (uploads.c.commit == origin.commit) & (uploads.c.trigger == origin.trigger)
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, same)
    return list(tx.scalars(query.order_by(uploads.c.id.desc())))


def earlier_of_shard(tx: Transaction, project_id: int, upload: Upload, limit: int) -> list[int]:
    """Uploads that should have run the same tests, on any branch. Newest first."""
    return _earlier(tx, project_id, upload, ["env", "variant", "shard"], limit)


def _earlier(tx: Transaction, project_id: int, upload: Upload, same: Sequence[str], limit: int) -> list[int]:
    alike = (uploads.c[name].is_not_distinct_from(getattr(upload.origin, name)) for name in same)
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, uploads.c.id < upload.id, *alike)
    return list(tx.scalars(query.order_by(uploads.c.id.desc()).limit(limit)))
