"""Stand-ins for GitHub and GitLab on loopback, written from their published API descriptions.

Pages are short. Downloads redirect to a second server, as to a storage host, which notes what it is sent.
"""

import gzip
import io
import json
import re
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.reports import sha

TOKEN = "made-up-token"
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
PAGE = 3
NOT_FOUND = 404, {"message": "Not Found"}, {}


def moment(hours):
    return f"{START + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}"


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items() if isinstance(files, dict) else [("junit.xml", files)]:
            archive.writestr(name, text)
    return content.getvalue()


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict  # with lower-case names
    body: object


@dataclass
class Fault:
    pattern: str
    answer: object  # (status, body, headers), or a function that is called in its place
    times: float = 1


@dataclass
class StandIn:
    url: str = ""
    requests: list = field(default_factory=list)
    faults: list = field(default_factory=list)

    def fail(self, pattern, status, body=None, times=1, **headers):
        """The next requests whose `METHOD PATH` matches get this answer."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.faults.append(Fault(pattern, (status, body or {}, named), times))

    def asked(self, pattern):
        return [each for each in self.requests if re.search(pattern, f"{each.method} {each.path}")]

    def take(self, request):
        self.requests.append(request)
        for fault in self.faults:
            if fault.times and re.search(fault.pattern, f"{request.method} {request.path}"):
                fault.times -= 1
                if answer := fault.answer() if callable(fault.answer) else fault.answer:
                    return answer
        return self.answer(request)


class Storage(StandIn):
    def __init__(self):
        super().__init__()
        self.files = []

    def redirect_to(self, content):
        self.files.append(content)
        return 302, b"", {"Location": f"{self.url}/{len(self.files) - 1}?signature=good-for-a-minute"}

    def answer(self, request):
        return 200, self.files[int(request.path[1:])], {}


class _CodeHost(StandIn):
    """`commits` are the default branch's, oldest first."""

    def __init__(self, storage):
        super().__init__()
        self.storage = storage
        self.commits, self.runs, self.comments, self.pull_requests = [], [], [], []
        self.may_write = True
        self._ids = count(5000)

    def commit(self, label, message="Change something"):
        self.commits.append((sha(label), [self.commits[-1][0]] if self.commits else [], message))
        return sha(label)

    def answer(self, request):
        if self.credentials not in request.headers.items():
            return 401, {"message": "Bad credentials"}, {}
        if request.method != "GET" and not self.may_write:
            return 403, {"message": "Resource not accessible by integration"}, {}
        asked = f"{request.method} {request.path.removeprefix(self.prefix).replace(self.repository, '~')}"
        for pattern, route in self.routes().items():
            if found := re.fullmatch(pattern, asked):
                answer = route(request, *map(int, found.groups()))
                return answer if isinstance(answer, tuple) else (200, answer, {})
        return NOT_FOUND

    def page(self, request, items, key=None):
        number = int(request.query.get("page", 1))
        shown, headers = items[(number - 1) * PAGE : number * PAGE], {}
        if number * PAGE < len(items):
            following = urlencode(request.query | {"page": number + 1})
            headers = {"Link": f'<{self.url}{request.path}?{following}>; rel="next"'}
        return 200, {"total_count": len(items), key: shown} if key else shown, headers

    def add_comment(self, body, author):
        self.comments.append({"id": next(self._ids), "body": body.strip(), self.author_field: author})
        return 201, self.comments[-1], {}

    def change_comment(self, request, comment_id):
        comment = next(each for each in self.comments if each["id"] == comment_id)
        if comment[self.author_field] != self.user:
            return 403, {"message": "Forbidden"}, {}
        comment["body"] = request.body["body"].strip()
        return comment


class GitHub(_CodeHost):
    """As Enterprise Server, below a path. The token is a job's, so it has no user."""

    prefix, repository, author_field = "/api/v3", "/repos/shop/shop", "user"
    credentials = "authorization", f"Bearer {TOKEN}"

    def __init__(self, storage):
        super().__init__(storage)
        self.user = {"id": 41, "login": "github-actions[bot]", "type": "Bot"}
        self.artifacts, self.starts, self.tags = {}, {}, []

    @property
    def variables(self):
        return {"GITHUB_API_URL": self.url + self.prefix, "GITHUB_TOKEN": TOKEN}

    def job(self, run, commit, pull_request=None, **more):
        """The variables of a live job."""
        proposed = {"GITHUB_REF": f"refs/pull/{pull_request}/merge", "GITHUB_HEAD_REF": "tax"}
        return {
            **self.variables,
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": "shop/shop",
            "GITHUB_EVENT_NAME": "pull_request" if pull_request else "push",
            "GITHUB_SHA": commit,
            "GITHUB_RUN_ID": str(run),
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_JOB": "test",
            **(proposed if pull_request else {"GITHUB_REF": "refs/heads/main"}),
            **more,
        }

    def add_run(self, hours, artifacts, **said):
        run_id = 1000 + len(self.runs)
        self.runs.append(
            {
                "id": run_id,
                "run_attempt": 1,
                "event": "push",
                "status": "completed",
                "head_branch": "main",
                "head_sha": said.get("head_sha") or self.commit(run_id),
                "created_at": moment(hours),
                "run_started_at": moment(hours),
                "html_url": f"{self.url}/shop/shop/actions/runs/{run_id}",
                "pull_requests": [],
                "repository": {"full_name": "shop/shop"},
                "head_repository": {"full_name": "shop/shop"},
                **said,
            }
        )
        self._keep(self.runs[-1], hours, artifacts)
        return self.runs[-1]

    def run_again(self, run, hours, artifacts):
        run |= {"run_attempt": run["run_attempt"] + 1, "run_started_at": moment(hours)}
        self._keep(run, hours, artifacts)

    def _keep(self, run, hours, artifacts):
        """An artifact of None has expired."""
        self.starts[run["id"], run["run_attempt"]] = moment(hours)
        for name, files in artifacts.items():
            content = None if files is None else zipped(files)
            said = {"id": next(self._ids), "name": name, "expired": content is None}
            said |= {"size_in_bytes": len(content or ""), "created_at": moment(hours + 0.1)}
            self.artifacts[said["id"]] = run["id"], said, content

    def routes(self):
        return {
            "GET /user": lambda _: (403, {"message": "Resource not accessible by integration"}, {}),
            "GET ~": lambda _: {"full_name": "shop/shop", "default_branch": "main"},
            "GET ~/tags": lambda r: self.page(r, [{"name": name} for name in self.tags]),
            "GET ~/commits": self._commits,
            "GET ~/pulls": lambda r: [p for p in self.pull_requests if p["head"]["label"] == r.query["head"]],
            "GET ~/actions/runs": lambda r: self.page(r, self.runs[::-1], "workflow_runs"),
            r"GET ~/actions/runs/(\d+)/attempts/(\d+)": lambda _, *key: {"run_started_at": self.starts[key]},
            r"GET ~/actions/runs/(\d+)/artifacts": self._artifacts,
            r"GET ~/actions/artifacts/(\d+)/zip": self._download,
            "GET ~/issues/9/comments": lambda r: self.page(r, self.comments),
            "POST ~/issues/9/comments": lambda r: self.add_comment(r.body["body"], self.user),
            r"PATCH ~/issues/comments/(\d+)": self.change_comment,
        }

    def _commits(self, request):
        commits = [
            {"sha": commit, "parents": [{"sha": each} for each in parents], "commit": {"message": message}}
            for commit, parents, message in reversed(self.commits)
        ]
        return self.page(request, commits)

    def _artifacts(self, request, run):
        return self.page(
            request, [said for its, said, _ in self.artifacts.values() if its == run], "artifacts"
        )

    def _download(self, _request, artifact):
        content = self.artifacts[artifact][2]
        return (
            self.storage.redirect_to(content) if content else (410, {"message": "Artifact has expired"}, {})
        )


class GitLab(_CodeHost):
    prefix, repository, author_field = "/api/v4", "/projects/shop%2Fshop", "author"
    credentials = "private-token", TOKEN

    def __init__(self, storage):
        super().__init__(storage)
        self.user = {"id": 41, "username": "project_7_bot"}
        self.jobs = {}
        self.gives_out_reports = True  # an older one ignores `file_type`

    @property
    def variables(self):
        return {"CI_API_V4_URL": self.url + self.prefix, "GITLAB_TOKEN": TOKEN}

    def job(self, run, commit, pull_request=None, **more):
        proposed = {"CI_MERGE_REQUEST_IID": str(pull_request), "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "tax"}
        return {
            **self.variables,
            "GITLAB_CI": "true",
            "CI_PROJECT_ID": "shop/shop",
            "CI_DEFAULT_BRANCH": "main",
            "CI_PIPELINE_SOURCE": "merge_request_event" if pull_request else "push",
            "CI_COMMIT_SHA": commit,
            "CI_PIPELINE_ID": str(run),
            "CI_JOB_NAME": "test",
            **(proposed if pull_request else {"CI_COMMIT_BRANCH": "main"}),
            **more,
        }

    def add_run(self, hours, artifacts, **said):
        run_id = 1000 + len(self.runs)
        usual = {"id": run_id, "ref": "main", "source": "push", "status": "success"}
        usual |= {"sha": said.get("sha") or self.commit(run_id), "created_at": moment(hours)}
        self.runs.append(usual | said)
        self.run_again(self.runs[-1], hours, artifacts)
        return self.runs[-1]

    def run_again(self, run, hours, artifacts):
        """By job: the files of its archive, a list of what it gave as reports, or None once expired."""
        run["updated_at"] = moment(hours + 0.1)
        for name, files in artifacts.items():
            if isinstance(files, list):
                kept = {"junit": b"".join(map(gzip.compress, files))}
            else:
                kept = {} if files is None else {"archive": zipped(files)}
            job_id = next(self._ids)
            said = {
                "id": job_id,
                "name": name,
                "status": "success",
                "tag": False,
                "started_at": moment(hours),
                "web_url": f"{self.url}/shop/shop/-/jobs/{job_id}",
                "commit": {"id": run["sha"], "parent_ids": run.get("parents", [])},
                "artifacts_expire_at": moment(hours + 24),
                "artifacts": [
                    {"file_type": k, "size": len(v)} for k, v in (kept | {"trace": b"log"}).items()
                ],
            }
            self.jobs[job_id] = run["id"], said, kept

    def routes(self):
        return {
            "GET /user": lambda _: self.user,
            "GET ~": lambda _: {"id": 7, "default_branch": "main"},
            "GET ~/repository/commits": self._commits,
            "GET ~/merge_requests/9": lambda _: {"iid": 9, "source_branch": "tax"},
            "GET ~/pipelines": self._pipelines,
            r"GET ~/pipelines/(\d+)/jobs": self._jobs,
            r"GET ~/jobs/(\d+)/artifacts": self._download,
            "GET ~/merge_requests/9/notes": self._notes,
            "POST ~/merge_requests/9/notes": lambda r: self.add_comment(r.body["body"], self.user),
            r"PUT ~/merge_requests/9/notes/(\d+)": self.change_comment,
        }

    def _commits(self, request):
        names = "id", "parent_ids", "message"
        return self.page(request, [dict(zip(names, each, strict=True)) for each in reversed(self.commits)])

    def _pipelines(self, request):
        children = request.query.get("source") == "parent_pipeline"
        return self.page(
            request, [p for p in self.runs[::-1] if (p["source"] == "parent_pipeline") == children]
        )

    def _jobs(self, request, run):
        jobs = [said for its, said, _ in self.jobs.values() if its == run]
        if request.query.get("include_retried") != "true":
            jobs = list({job["name"]: job for job in jobs}.values())
        return self.page(request, jobs[::-1])

    def _download(self, request, job):
        kind = request.query.get("file_type", "archive") if self.gives_out_reports else "archive"
        content = self.jobs[job][2].get(kind)
        return self.storage.redirect_to(content) if content else NOT_FOUND

    def _notes(self, request):
        return self.page(
            request, self.comments if request.query.get("sort") == "asc" else self.comments[::-1]
        )


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(
            self.command, address.path, dict(parse_qsl(address.query)), headers, json.loads(sent or "null")
        )
        status, body, more = self.server.stand_in.take(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": len(content), **more}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = respond  # noqa: N815


@contextmanager
def _serving(stand_in):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.stand_in, stand_in.url = stand_in, f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield stand_in
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def standing_in(service):
    with _serving(Storage()) as storage, _serving(service(storage)) as stand_in:
        yield stand_in
