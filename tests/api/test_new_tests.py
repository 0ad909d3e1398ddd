"""Which tests of an upload are new to the default branch."""

from tests.support.reports import sha


def compared(api, outcomes, **parameters):
    answer = api.get(f"/uploads/{api.run(outcomes, **parameters)['id']}/new-tests")
    return answer | {name: sorted(test["name"] for test in answer[name]) for name in ("new", "known_flaky")}


def test_a_test_is_new_until_the_default_branch_has_executed_it(api):
    first = compared(api, {"test_old": "pass", "test_flake": "retry", "test_off": "skip"})
    assert (first["compared"], first["new"]) == (False, [])
    api.run({"test_other_shard": "pass"})
    api.run({"test_draft": "pass"}, env="local", dirty="true", tree="edited")
    api.run({"test_fork": "pass"}, trigger="pull_request", commit=sha("fork"))

    names = ("old", "flake", "off", "other_shard", "draft", "fork", "racy")
    outcomes = {f"test_{name}": "pass" for name in names} | {"test_racy": "retry", "test_old": "retry"}
    change = {
        "branch": "tax",
        "pull_request": 3,
        "commit": sha("tax"),
        "ancestors": f"{sha(0)},{sha('first')}",
    }
    new = ["test_draft", "test_fork", "test_off", "test_racy"]
    for _ in range(2):  # neither running it again nor flaking on it makes anything old
        found = compared(api, outcomes, **change)
        assert (found["new"], found["known_flaky"], found["base"]) == (new, ["test_flake"], sha("first"))

    for _ in range(2):
        assert compared(api, outcomes, commit=sha("merged"))["new"] == new
    assert compared(api, outcomes, commit=sha("later"))["new"] == []


def test_a_flake_that_repeats_found_is_the_answer_on_a_green_push_until_the_next(api):
    upload = api.run({"test_racy": "pass"}, branch="tax", pull_request=3, commit=sha(1))["id"]
    secret = "ghp_" + "a1B2c3" * 6
    flake = {
        "test": "t.py::test_racy",
        "summary": "failed",
        "failure": "x\0",
        "command": f"run --token={secret}",
    }

    def send(items, to=upload):
        return api.client.put(f"{api.path}/uploads/{to}/new-flakes", json={"items": items}).status_code

    assert [send([flake]), send([flake]), send([flake] * 51), send([], 99)] == [204, 204, 413, 404]
    answer = api.get("/pull-requests/3")
    assert (answer["cause"], answer["headline"], answer["needs_comment"]) == (
        "this_change",
        "1 made flaky",
        True,
    )
    assert "run --token=" in str(answer)
    assert secret not in str(answer)
    assert "run --token=" in api.client.get(f"{api.pages}/pull-requests/3").text
    assert api.tests()["test_racy"]["verdict"] == "stable"

    api.run({"test_racy": "pass"}, branch="tax", pull_request=3, commit=sha(2))
    assert api.get("/pull-requests/3")["cause"] is None
