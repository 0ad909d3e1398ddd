import pytest

from tests.support.reports import report


def test_a_test_that_passes_and_fails_on_one_commit_is_flaky_with_a_rate(api):
    for number in range(20):
        api.run({"test_pay": "fail" if number % 5 == 1 else "pass", "test_ship": "pass", "test_gift": "skip"})

    tests = api.tests()

    assert {name: test["verdict"] for name, test in tests.items()} == {
        "test_pay": "flaky",
        "test_ship": "stable",
        "test_gift": "unknown",
    }
    rate = tests["test_pay"]["flake_rate"]
    assert rate["low"] < rate["value"] == 0.2 < rate["high"]
    assert tests["test_pay"]["attempts"] == {"passed": 16, "failed": 4, "skipped": 0}
    assert all(test["reason"] for test in tests.values())
    assert api.get(f"/tests/{tests['test_pay']['id']}") == tests["test_pay"]
    assert api.get()["verdicts"] == {"flaky": 1, "broken": 0, "suspect": 0, "stable": 1, "unknown": 1}


def test_failing_more_in_ci_is_a_divergence(api):
    for number in range(20):
        api.run({"test_pay": "fail" if number % 2 else "pass", "test_ship": "pass"})
        api.run({"test_pay": "pass", "test_ship": "pass"}, env="local")

    (test,) = api.tests(finding="fails").values()

    (divergence,) = test["divergences"]
    assert (divergence["side"], divergence["ci"]["count"], divergence["local"]["count"]) == ("ci", 10, 0)
    assert (test["ci_attempts"]["failed"], test["local_attempts"]["passed"]) == (10, 20)


def test_a_read_reflects_the_write_before_it(api):
    api.run({"test_pay": "pass"})
    assert api.tests()["test_pay"]["verdict"] == "stable"
    api.run({"test_pay": "retry"})
    assert api.tests()["test_pay"]["verdict"] == "flaky"


def test_following_the_cursor_gives_every_test_once(api):
    names = [f"test_{number}" for number in range(10)]
    api.run(dict.fromkeys(names, "pass"))

    pages = [api.get("/tests", limit=5)]
    while pages[-1]["next"]:
        pages.append(api.get("/tests", limit=5, cursor=pages[-1]["next"]))

    assert [[test["name"] for test in page["items"]] for page in pages] == [names[:5], names[5:]]


def test_tests_can_be_filtered_searched_and_ranked(api):
    for outcome in ("pass", "fail", "pass", "fail", "pass"):
        api.run(
            {
                "test_calm": "pass",
                "test_100%_off": "retry" if outcome == "fail" else "pass",
                "test_Red": outcome,
            }
        )

    assert list(api.tests(verdict="flaky")) == ["test_100%_off", "test_Red"]
    assert list(api.tests(q="SHOP red")) == ["test_Red"]
    assert list(api.tests(q="%")) == ["test_100%_off"]
    assert list(api.tests(sort="impact")) == ["test_Red", "test_100%_off", "test_calm"]


def test_failures_are_listed_latest_first_and_share_a_signature(api):
    for wait in (500, 750):
        api.run(report({"test_pay": "fail"}, message=f"TimeoutError: no answer after {wait} ms"))

    latest, earlier = api.get(f"/tests/{api.tests()['test_pay']['id']}/failures")["items"]

    assert latest["message"] == "TimeoutError: no answer after 750 ms"
    assert latest["signature"] == earlier["signature"]


def test_a_finding_is_new_only_for_the_upload_that_brought_it(api):
    api.run({"test_pay": "pass"})
    first = api.run({"test_pay": "retry"})
    (finding,) = api.get("/findings/new", since_upload=first["id"])["items"]
    second = api.run({"test_pay": "retry"})

    assert (finding["name"], finding["kind"]) == ("test_pay", "flaky")
    assert api.get("/findings/new", since_upload=second["id"]) == {"items": [], "total": 0}


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/api/v1/projects/nowhere/tests", 404, "nowhere"),
        ("/api/v1/projects/shop/tests/999", 404, "999"),
        ("/api/v1/projects/shop/tests/99999999999999999999", 404, "nothing"),
        ("/api/v1/projects/shop/tests?limit=1001", 422, "limit"),
        ("/api/v1/projects/shop/tests?verdict=odd", 422, "flaky"),
        ("/api/v1/projects/shop/tests?cursor=odd", 422, "cursor"),
        ("/api/v1/odd", 404, "nothing"),
    ],
)
def test_a_bad_request_gets_problem_details(api, path, status, named):
    api.run({"test_pay": "pass"})

    answer = api.client.get(path)

    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert named in answer.json()["detail"]


def test_a_search_ignores_case_beyond_ascii_too(api):
    api.run({"Оплата проходит (€)": "pass", "Оплата отклонена": "pass"})

    assert list(api.tests(q="оплата ПРОХОДИТ (€)")) == ["Оплата проходит (€)"]
    assert api.tests(q="\x00é[\\" + "é" * 5000) == {}


@pytest.mark.parametrize("sort", ["impact", "flake_rate"])
def test_every_page_of_a_ranking_is_that_part_of_the_whole_ranking(api, sort):
    quiet = {f"test_{number}": "skip" if number % 3 == 0 else "pass" for number in range(9)}

    def flakes(run):
        return {
            "test_tax": "retry" if run == 2 else "pass",
            "test_cart": "retry" if run in (4, 8) else "pass",
        }

    for run in range(12):
        api.run(quiet | {"test_pay": "fail" if run % 2 else "pass", "test_ship": "pass"} | flakes(run))
        api.run(quiet | {"test_pay": "pass", "test_ship": "skip"}, env="local")
    ranked = list(api.tests(sort=sort, q="test"))  # a search with room for all takes no short cut

    paged, cursor = [], {}
    while cursor is not None:
        page = api.get("/tests", sort=sort, limit=2, **cursor)
        paged += [test["name"] for test in page["items"]]
        cursor = page["next"] and {"cursor": page["next"]}

    assert paged == ranked
    assert (len(ranked), ranked[0]) == (13, "test_pay")


def test_the_recent_rate_is_given_for_each_variant_and_sorted_by(api):
    for early, late in zip("fpfpfppppp", "pppppppfpf", strict=True):
        outcomes = {"test_pay": early, "test_ship": late, "test_gift": "p"}
        api.run({name: "fail" if each == "f" else "pass" for name, each in outcomes.items()}, variant="mac")
    api.run({"test_ship": "pass"}, variant="linux")

    tests = api.tests(sort="recent_rate")

    assert list(tests) == ["test_ship", "test_pay", "test_gift"]
    assert list(api.tests(sort="flake_rate")) == ["test_pay", "test_ship", "test_gift"]
    worst, other = tests["test_ship"]["variants"]
    assert (worst["variant"], worst["recent_failures"], worst["recent_runs"]) == ("mac", 2, 10)
    assert worst["recent_rate"] > tests["test_ship"]["recent_rate"] > other["recent_rate"] > 0
    assert (tests["test_gift"]["recent_rate"], tests["test_gift"]["variants"]) == (None, [])
