"""Where things are, below the server's root."""

API = "/api/v1"
PROJECT_API = API + "/projects/{project}"
PROJECT_PAGES = "/projects/{project}"


def project_page(project: str, path: str = "") -> str:
    return PROJECT_PAGES.format(project=project) + path


def attachment_url(attachment_id: int, project: str) -> str:
    return f"{PROJECT_API.format(project=project)}/attachments/{attachment_id}"


def test_page(project: str, test_id: int) -> str:
    return project_page(project, f"/tests/{test_id}")


def run_page(project: str, run_id: int) -> str:
    return project_page(project, f"/runs/{run_id}")


def pull_request_page(project: str, number: int) -> str:
    return project_page(project, f"/pull-requests/{number}")


def case_page(project: str, case_id: int) -> str:
    return project_page(project, f"/cases/{case_id}")
