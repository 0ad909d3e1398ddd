"""What is looked up to set a quarantine, or to judge a failure by one."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import func, select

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


def earlier_of_shard(tx: Transaction, project_id: int, upload: Upload, limit: int) -> list[int]:
    """Uploads that should have run the same tests, on any branch. Newest first."""
    return _earlier(tx, project_id, upload, ["env", "variant", "shard"], limit)


def _earlier(tx: Transaction, project_id: int, upload: Upload, same: Sequence[str], limit: int) -> list[int]:
    alike = (uploads.c[name].is_not_distinct_from(getattr(upload.origin, name)) for name in same)
    query = select(uploads.c.id).where(uploads.c.project_id == project_id, uploads.c.id < upload.id, *alike)
    return list(tx.scalars(query.order_by(uploads.c.id.desc()).limit(limit)))
