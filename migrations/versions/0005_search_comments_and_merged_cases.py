"""Search comments and merged cases. The server fills in the words of cases when it starts."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("cases", sa.Column("duplicate_of", sa.Integer(), nullable=True))
    op.execute("UPDATE cases SET words = ''")

    op.add_column("case_events", sa.Column("words", sa.Text(), nullable=True))
    database = op.get_bind()
    for comment in database.execute(sa.text("SELECT id, body FROM case_events WHERE kind = 'comment'")).all():
        database.execute(
            sa.text("UPDATE case_events SET words = :words WHERE id = :id"),
            {"id": comment.id, "words": json.loads(comment.body)["text"].casefold()},
        )
