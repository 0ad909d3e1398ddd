"""Looking up runs, and ruling on outages."""

from flakeboard.domain.projects import Project
from flakeboard.domain.records import Run, StoredUpload
from flakeboard.services.backend import Backend
from flakeboard.store import runs, uploads
from flakeboard.store.runs import RunFilter


def list_runs(
    backend: Backend, project: Project, wanted: RunFilter, limit: int, offset: int = 0
) -> list[Run]:
    with backend.database.read() as tx:
        return runs.list_runs(tx, project.id, wanted, limit, offset)


def count_runs(backend: Backend, project: Project, wanted: RunFilter) -> int:
    with backend.database.read() as tx:
        return runs.count_runs(tx, project.id, wanted)


def get_run(backend: Backend, project: Project, run_id: int) -> Run:
    with backend.database.read() as tx:
        return runs.get_run(tx, project.id, run_id)


def get_upload(backend: Backend, project: Project, upload_id: int) -> StoredUpload:
    with backend.database.read() as tx:
        return uploads.get_upload(tx, project.id, upload_id)


def mark_outage(backend: Backend, project: Project, upload_id: int, outage: bool | None) -> None:
    """Rule that an upload was an outage, or was not. None leaves it to detection again."""
    with backend.write(project, reanalyse=True) as tx:
        uploads.get_upload(tx, project.id, upload_id)
        uploads.mark_outage(tx, upload_id, outage)
