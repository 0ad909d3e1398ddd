"""Backs up and restores everything, beside running servers or without any."""

import os
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, cast

from flakeboard.domain.errors import InvalidError
from flakeboard.services.backend import upgrade_data
from flakeboard.settings import Settings
from flakeboard.store import backups, projects
from flakeboard.store.backups import RowCounts
from flakeboard.store.database import Database
from flakeboard.store.migration import changing_schema, explaining_faults


def back_up(settings: Settings, file: BinaryIO) -> RowCounts:
    """One consistent snapshot. The database is not migrated, so this is safe before an upgrade."""
    with closing(Database(settings.database_url)) as database:
        if database.file and not database.file.exists():
            raise InvalidError(f"There is no database at {database.file}. Check FLAKEBOARD_DATABASE_URL.")
        with explaining_faults(database), database.read() as tx:
            return backups.write_backup(tx, file, datetime.now(UTC))


def back_up_to(settings: Settings, path: Path) -> RowCounts:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists() and not _is_backup(path):
        raise InvalidError(f"{path} exists and is not a backup, so it was left alone. Choose another name.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".flakeboard-backup-") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            counts = back_up(settings, cast(BinaryIO, file))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return counts


def restore(settings: Settings, file: BinaryIO, *, replace: bool) -> RowCounts:
    with closing(Database(settings.database_url)) as database, changing_schema(database) as tx:
        counts = backups.load_backup(tx, file, replace=replace)
        upgrade_data(tx, settings)
        for project in projects.all_projects(tx):
            projects.start_generation(tx, project.id)
            projects.mark_stale(tx, project.id)
        return counts


def _is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            backups.open_backup(file)
        except InvalidError:
            return False
    return True
