from sqlalchemy import Column, LargeBinary, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata

sent_forms = Table(
    "sent_forms",
    metadata,
    Column("digest", AnyText, primary_key=True),
    Column("sent_at", Instant, nullable=False, index=True),
    Column("answer", LargeBinary),  # encrypted; null while the form is being carried out
)
