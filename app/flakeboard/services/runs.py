"""Looking up runs, correcting their uploads, and ruling on outages."""

from collections.abc import Mapping

from flakeboard.domain.parameters import corrected, run_key
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Run, StoredUpload
from flakeboard.services.backend import Backend
from flakeboard.store import projects
from flakeboard.store.results import runs, uploads
from flakeboard.store.results.runs import RunFilter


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
        projects.start_generation(tx, project.id)


def correct_uploads(
    backend: Backend, project: Project, changes: Mapping[int, Mapping[str, str | None]]
) -> None:
    """`changes` are by upload, all of one run. With another side or commit, one may join another run."""
    with backend.write(project, reanalyse=True) as tx:
        stored = [uploads.get_upload(tx, project.id, upload_id).upload for upload_id in changes]
        origins = {upload.id: corrected(upload.origin, changes[upload.id]) for upload in stored}
        run = runs.get_run(tx, project.id, stored[0].run)
        places = {(run_key(origin), origin.env) for origin in origins.values()}
        # A run that moves as a whole keeps its number, to which cases may link.
        is_whole = len(stored) == len(run.uploads) and len(places) == 1
        stays = is_whole and runs.rekey_run(tx, project.id, run.id, *places.pop())
        for upload in stored:
            origin, at = origins[upload.id], min(upload.at, upload.received_at)
            key = run_key(origin)
            run_id = run.id if stays else runs.join_run(tx, project.id, key, origin.env, at, misdated=False)
            uploads.move_upload(tx, project.id, upload.id, run_id, origin)
        runs.tidy_run(tx, run.id)
        projects.start_generation(tx, project.id)
