import subprocess
import sys

from tests.support.cases import Triage

# Real ids, so that requests get past "not found".
CONFIGURATION = """
[parameters]
"path.project" = "shop"
"path.test_id" = {test}
"path.case_id" = {case}
"path.upload_id" = 1
"query.env" = "ci"
"""


def test_no_request_that_the_schema_suggests_is_answered_with_5xx(server, tmp_path):
    api = server.project()
    case = Triage(api).flake()["id"]
    configuration = CONFIGURATION.format(test=api.tests()["test_pay"]["id"], case=case)
    (tmp_path / "schemathesis.toml").write_text(configuration)

    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
            *("--checks", "not_a_server_error", "--phases", "fuzzing", "--mode", "all"),
            *("--max-examples", "12", "--generation-deterministic", "--suppress-health-check", "all"),
            *("--exclude-path-regex", "/destinations"),  # the server would post to made-up hosts
            *("--request-timeout", "120", "--no-color"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout[-6000:] + done.stderr + server.log.read_text()[-6000:]
    assert len(api.get(f"/cases/{case}/events")["items"]) > 1, "no write reached the case"
