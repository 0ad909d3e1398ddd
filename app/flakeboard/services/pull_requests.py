"""Judges a pull request by its latest push, and lets one job at a time create its comment."""

from dataclasses import dataclass
from datetime import timedelta

from flakeboard.domain.errors import ConflictError, NotFoundError
from flakeboard.domain.hunts.repeats import NewFlake
from flakeboard.domain.projects import Project
from flakeboard.domain.pull_requests import awaited_jobs, pushes
from flakeboard.domain.records import StoredUpload
from flakeboard.services.backend import Backend
from flakeboard.services.quarantine.gate import UploadJudgement, judge_together
from flakeboard.store.results import pull_requests, uploads

LOCK_LIFE = timedelta(seconds=30)  # for a job that is cancelled while it holds the lock


@dataclass(frozen=True, slots=True)
class JudgedPush:
    uploads: list[StoredUpload]  # oldest first
    judgements: dict[int, UploadJudgement]  # of those with a failure, newest first
    awaited_jobs: list[str]
    new_flakes: list[tuple[int, NewFlake]]  # by run


def judge_pull_request(backend: Backend, project: Project, number: int) -> JudgedPush:
    with backend.database.read() as tx:
        stored = uploads.get_uploads(tx, pull_requests.upload_ids(tx, project.id, number))
        if not stored:
            raise NotFoundError(
                f"The project has no run of pull request {number}. It gets a page with its first upload."
            )
        *earlier, latest = pushes(list(stored.values()))
        failing = [each for each in reversed(latest) if each.contents.attempts.failed]
        judgements = judge_together(tx, project, failing, backend.now())
        flakes = pull_requests.new_flakes_of(tx, [each.upload.id for each in latest])
    return JudgedPush(latest, judgements, awaited_jobs(latest, earlier[-1] if earlier else ()), flakes)


def lock_comment(backend: Backend, project: Project, number: int) -> None:
    now = backend.now()
    with backend.write(project) as tx:
        if not pull_requests.lock_comment(tx, project.id, number, now, now + LOCK_LIFE):
            raise ConflictError("Another job is creating the comment. Look for it again in a moment.")


def unlock_comment(backend: Backend, project: Project, number: int) -> None:
    with backend.write(project) as tx:
        pull_requests.unlock_comment(tx, project.id, number)
