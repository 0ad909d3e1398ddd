"""Accounts, sign-ins, tokens, and the forms that were sent lately."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, LargeBinary, Table

from flakeboard.store.tables.base import AnyText, Instant, metadata, owner

accounts = Table(
    "accounts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", AnyText, nullable=False, unique=True),
    Column("role", AnyText, nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("password_hash", AnyText),
    Column("created_at", Instant, nullable=False),
    Column("last_seen_at", Instant),
)

# One-time links that set a password.
account_links = Table(
    "account_links",
    metadata,
    Column("digest", AnyText, primary_key=True),
    Column("account_id", Integer, ForeignKey("accounts.id", ondelete="CASCADE")),  # none for set-up
    Column("created_by", AnyText),
    Column("expires_at", Instant, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("accounts", "account_id", index=True),
    Column("digest", AnyText, nullable=False, unique=True),
    Column("address", AnyText, nullable=False),
    Column("user_agent", AnyText, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("last_used_at", Instant, nullable=False),
    sqlite_autoincrement=True,  # a stale page's button must not end a newer sign-in
)

password_guesses = Table(
    "password_guesses",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name_digest", AnyText, nullable=False, index=True),
    Column("source", AnyText, nullable=False, index=True),
    Column("at", Instant, nullable=False, index=True),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", AnyText, nullable=False, unique=True),
    Column("name", AnyText, nullable=False),
    Column("scope", AnyText, nullable=False),
    # Exactly one of these two is set.
    Column("project_id", Integer, ForeignKey("projects.id", ondelete="CASCADE"), index=True),
    Column("account_id", Integer, ForeignKey("accounts.id", ondelete="CASCADE"), index=True),
    Column("created_by", AnyText),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Column("last_used_at", Instant),
    Column("revoked_at", Instant),  # the row stays, so that a login cannot be approved a second time
    sqlite_autoincrement=True,
)

sent_forms = Table(
    "sent_forms",
    metadata,
    Column("digest", AnyText, primary_key=True),
    Column("sent_at", Instant, nullable=False, index=True),
    Column("answer", LargeBinary),  # encrypted; null while the form is being carried out
)
