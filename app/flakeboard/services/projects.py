"""Finding projects and changing their settings."""

from difflib import get_close_matches

from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.parameters import MAX_TEXT
from flakeboard.domain.projects import MAX_WINDOW_DAYS, Project, check_project_name
from flakeboard.services.backend import Backend
from flakeboard.store import analyses, projects
from flakeboard.store.analyses import LastAnalysis
from flakeboard.store.results import upload_lists

_BRANCHES_COMPARED = 50


def list_projects(backend: Backend) -> list[Project]:
    with backend.database.read() as tx:
        return projects.all_projects(tx)


def get_project(backend: Backend, name: str) -> Project:
    with backend.database.read() as tx:
        project = projects.find_project(tx, name)
    if project is None:
        raise NotFoundError(f"There is no project {name[:120]!r}. Its first upload creates it.")
    return project


def stored_name(backend: Backend, name: str) -> str:
    """Of the project that `name` stands for, which may differ in letter case."""
    with backend.database.read() as tx:
        project = projects.find_project(tx, name)
    return project.name if project else name


def create_project(backend: Backend, name: str, *, simulated: bool = False) -> Project:
    """A project that exists already is left as it is."""
    check_project_name(name)
    with backend.database.write() as tx:
        return projects.ensure_project(tx, name, backend.now(), simulated=simulated)


def change_settings(
    backend: Backend, project: Project, *, default_branch: str | None = None, window_days: int | None = None
) -> Project:
    """None leaves a setting as it is. An empty `default_branch` goes back to detecting it."""
    if window_days is not None and not 1 <= window_days <= MAX_WINDOW_DAYS:
        raise InvalidError(f"The window must be from 1 to {MAX_WINDOW_DAYS} days, not {window_days}.")
    if default_branch is not None and len(default_branch) > MAX_TEXT:
        raise InvalidError(f"The default branch may have at most {MAX_TEXT} characters.")
    with backend.write(project, reanalyse=True) as tx:
        current = projects.get_project(tx, project.id)
        branch = current.default_branch
        if default_branch is not None:
            branch = default_branch.strip().removeprefix("refs/heads/") or None  # as uploads are read
        projects.save_settings(tx, project.id, branch, window_days or current.window_days)
    return get_project(backend, project.name)


def settings_warnings(backend: Backend, project: Project) -> list[str]:
    """Warns of a default branch with no runs, which is allowed but usually a typo."""
    if not (branch := project.default_branch):
        return []
    with backend.database.read() as tx:
        if upload_lists.has_branch(tx, project.id, branch):
            return []
        known = upload_lists.busiest_branches(tx, project.id, _BRANCHES_COMPARED)
    alike = get_close_matches(branch.lower(), known, n=1) or known[:1]
    hint = f" Did you mean {alike[0]!r}?" if alike else ""
    return [f"No run is on the default branch {branch!r}, so no fix can be verified on it yet.{hint}"]


def last_analysis(backend: Backend, project: Project) -> LastAnalysis:
    with backend.database.read() as tx:
        return analyses.last_analysis(tx, project.id)
