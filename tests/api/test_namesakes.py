"""Names whose meaning only earlier runs can tell: those that come twice, and those that change."""

import pytest

from tests.support.readings import case, failed, gradle, suite
from tests.support.reports import sha


def push(api, report, **parameters):
    return api.run(report.encode(), **{"commit": sha(api.runs_sent)} | parameters)


def plain(api, marks):
    cases = [(failed if mark == "F" else case)("[1] plain") for mark in marks]
    push(api, gradle(*cases, case("other()"), timestamp=""))


def found(api, part=""):
    tests = sorted(api.get("/tests", limit=1000)["items"], key=lambda test: test["id"])
    return [
        (test["attempts"]["passed"], test["attempts"]["failed"]) for test in tests if part in test["name"]
    ]


def test_a_name_that_came_once_in_earlier_runs_is_retried(api):
    for marks in ["P", "FP", "FFP", "P"]:
        plain(api, marks)
    assert found(api, "plain") == [(4, 3)]


def test_two_tests_that_share_a_name_stay_two_even_after_a_run_of_one(api):
    for marks in ["PP", "PP", "P", "FP", "FP"]:
        plain(api, marks)
    assert found(api, "plain") == [(3, 2), (4, 0)]


def test_two_tests_stay_two_if_one_has_never_passed(api):
    for _ in range(3):
        plain(api, "FP")
    assert found(api, "plain") == [(0, 3), (3, 0)]


def test_the_same_retry_in_every_run_is_a_second_test(api):
    for marks in ["P", *["FP"] * 8]:
        plain(api, marks)
    assert found(api, "plain") == [(1 + 5, 8), (3, 0)]


def test_a_file_that_is_read_differently_the_second_time_is_still_the_same_file(api):
    file = gradle(failed("[1] plain"), case("[1] plain"))
    push(api, file)
    plain(api, "P")
    assert push(api, file)["attempts"] == {"passed": 0, "failed": 0, "skipped": 0}


def test_a_retry_that_was_once_read_as_a_test_does_not_mislead_for_ever(api):
    for marks in ["FP", "P", "FP"]:
        plain(api, marks)
    assert found(api, "plain") == [(2, 2), (1, 0)]


@pytest.mark.parametrize(
    "form",
    [
        "fetches http://localhost:4{n}711/cart",
        "TestServe/port_3{n}80",
        "test_shuffle[seed={n}7]",
        "holds with seed {n}3af",
        "exports 2026-03-0{n}T09:15:0{n}.123Z",
        "test_backup_2026030{n}T091500",
        "expires at 177244290{n}123",
        "logs Mon Mar 0{n} 2026 09:15:0{n} GMT+0000",
        "creates user 9f86d08{n}c1",
        "test_read[/tmp/tmpa{n}b_x9zq/in.txt]",
        "test_sum[4821{n}3]",
        "listens on 4000{n}",
        "TestDial/addr_127.0.0.1_4000{n}",
        "is due 03/1{n}/2026",
        "is due Mar 1{n}, 2026",
        "restores backup_2026031{n}.sql",
        "reads /tmp/junit4000{n}40000/a",
        "reads /tmp/pytest-of-ci/pytest-1{n}/x",
    ],
)
def test_a_part_that_is_new_in_every_run_does_not_split_a_history(api, form):
    for n in range(1, 5):
        push(api, suite(case(form.format(n=n)), case("steady")))
    assert found(api) == [(4, 0), (4, 0)]


def test_nor_does_one_in_a_title_or_among_many_plain_passes(api):
    for n in range(3):
        title = f"server on port 4100{n}"
        push(api, suite(*(case(f"gets {page}", classname=title, time=1) for page in "abcdefg"), name=title))
    assert found(api) == [(3, 0)] * 7


@pytest.mark.parametrize("form", ["listens on localhost:{}", "test_sort[seed={}]", "parses {}-01-31"])
def test_fixed_parameters_stay_apart_in_shards_and_when_one_replaces_another(api, form):
    for run in range(3):
        for number in (2020, 2021) if run % 2 else (2021, 2020):
            push(api, suite(case(form.format(number))), run=str(run), commit=sha(run))
    push(api, suite(case(form.format(2022))))
    assert found(api) == [(3, 0), (3, 0), (1, 0)]


def test_fixed_parameters_in_unrelated_jobs_part_once_they_come_back(api):
    for commit in range(4):
        for year in range(2020, 2024):
            push(api, suite(case(f"parses[{year}-01-31]", time=commit)), commit=sha(commit))
    assert found(api) == [(4 + 3, 0), (3, 0), (3, 0), (3, 0)]


@pytest.mark.parametrize("form", ["test_login[chrome-12{}.0.6099.109]", "logs in on Firefox 12{}.0"])
def test_a_browsers_version_is_no_constant_however_long_it_stays(api, form):
    for run in range(6):
        push(api, suite(case(form.format(run // 2))))
    assert found(api) == [(6, 0)]


def test_a_fixed_parameter_and_a_random_one_keep_their_own_histories(api):
    for n in range(4):
        push(api, suite(failed(f"gets :1 localhost:4000{n}"), case("gets :1 localhost:8080")))
    assert found(api) == [(0, 4), (4, 0)]


@pytest.mark.parametrize("form", ["test_issue_{}", "mends #{}", "mends bug {}"])
def test_tests_named_after_bugs_never_merge(api, form):
    for number in (12345, 23456):
        push(api, suite(case(form.format(number))))
    assert found(api) == [(1, 0), (1, 0)]


@pytest.mark.parametrize(("others", "tests"), [(2, 2), (3, 1)])
def test_a_random_port_that_comes_again_by_chance_is_no_constant_once_it_has_varied(api, others, tests):
    for port in [0, *range(1, others + 1), 0, 8, 9]:
        push(api, suite(case(f"gets localhost:4000{port}")))
    assert len(found(api)) == tests


def test_a_seed_made_of_the_commit_is_no_constant(api):
    for run in range(6):
        push(api, suite(case(f"test_a[seed={run // 2}]", time=run)), commit=sha(run // 2))
    assert found(api) == [(6, 0)]


def test_todays_date_is_no_constant(api):
    for run in range(6):
        day = f"2026-03-0{2 + run // 2}"
        push(api, suite(case(f"reports {day}")), started_at=f"{day}T09:0{run}:00Z")
    assert found(api) == [(6, 0)]


def karma(browser, body=""):
    classname = browser.replace(" ", "_").replace(".", "_") + ".Cart"
    return suite(case("Cart pays", body, classname), name=browser)


def wdio(browser, body=""):
    return suite(case("pays", body, f"{browser}.Cart"), name="Cart")


@pytest.mark.parametrize(
    ("write", "old", "new", "other", "variants"),
    [
        (
            karma,
            "Chrome Headless 130.0.6723.58 (Mac OS 10.15.7)",
            "Chrome Headless 131.0.1 (Mac OS 11.1)",
            "Firefox 133.0 (Linux x86_64)",
            ["Chrome Headless (Mac OS)", "Firefox (Linux x86_64)"],
        ),
        (
            wdio,
            "chrome.123_0_59.linux",
            "chrome.124_0_1.linux",
            "firefox.125_0.linux",
            ["chrome linux", "firefox linux"],
        ),
    ],
)
def test_the_browser_is_a_variant_and_its_version_is_nothing(api, write, old, new, other, variants):
    for report in (write(old), write(new, "<flakyFailure/>"), write(other)):
        push(api, report)
    (test,) = api.tests().values()
    assert (test["classname"], test["attempts"]["passed"]) == ("Cart", 3)
    assert sorted(each["variant"] for each in test["variants"]) == variants


def test_names_that_came_and_went_within_one_run_are_no_renames(api):
    for word in ["apple", "apples", "applet", "appled"]:
        push(api, suite(case("steady"), *[case(f"test_buys_{word}")] * (word[-1] in "st")))
    assert api.get("/suggested-renames")["items"] == []
