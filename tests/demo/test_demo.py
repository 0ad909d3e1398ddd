import html

import pytest

from tests.support.figures import disagreements
from tests.support.forking import FLAKEBOARD
from tests.support.servers import serving


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def demo(folder):
    (folder / "scratch").mkdir()
    variables = {"FLAKEBOARD_DATABASE_URL": f"sqlite:///{folder}/real.db", "TMPDIR": str(folder / "scratch")}
    with serving(folder, "demo", FLAKEBOARD, **variables) as server:
        yield server.project("storefront")
    assert list((folder / "scratch").iterdir()) == []


def findings(test):
    return {entry["kind"] for field in ("divergences", "clues", "hazards") for entry in test[field]}


def test_it_is_labelled_as_simulated_and_leaves_the_real_database_alone(demo, folder):
    assert demo.get()["simulated"]
    assert "simulated" in demo.client.get(f"{demo.pages}/board").text.lower()
    assert not (folder / "real.db").exists()


@pytest.mark.parametrize(
    ("name", "verdict", "expected"),
    [
        ("test_second_worker_exits_cleanly", "stable", {"hollow", "faster"}),
        ("test_tick_reports_ok", "stable", {"writes_live_state"}),
        ("test_daily_summary_names_every_warehouse", "flaky", {"fails", "time_of_day", "reads_live_state"}),
        ("test_routes_to_second_region", "flaky", {"load"}),
        ("test_welcome_template_is_found", "flaky", {"order"}),
        ("test_new_profile_is_empty", "stable", {"leaks_state"}),
        ("second bundler exits cleanly", "stable", {"hollow"}),
        ("shows prices in euros", "flaky", {"order"}),
        ("switches to dollars", "stable", {"leaks_state"}),
        ("test_add_product", "flaky", {"sticky", "together", "shared_server"}),
        ("test_thumbnails_fit_the_disk_budget", "flaky", {"host"}),
        ("test_watcher_sees_new_file", "flaky", {"variant"}),
        ("test_upgrade_from_last_release", "stable", {"skipped"}),
        ("test_half_cents_round_up", "broken", set()),
        ("test_receiver_accepts_signed_event", "suspect", set()),
        ("test_reverse_charge_has_no_vat", "stable", set()),
        ("test_merges_guest_cart_on_login", "stable", set()),
    ],
)
def test_each_story_is_found(demo, name, verdict, expected):
    test = demo.tests(q=name)[name]
    assert test["verdict"] == verdict
    assert expected <= findings(test)


def test_a_javascript_case_is_offered_the_command_of_its_runner(demo):
    case = demo.tests(q="euros")["shows prices in euros"]["case"]
    page = html.unescape(demo.client.get(f"{demo.pages}/cases/{case}").text)
    assert "'web/basket.test.mjs::shows prices in euros' -- npm test" in page


def test_there_is_a_case_at_every_stage(demo):
    cases = demo.get("/cases")["items"]

    stages = {"detected", "reproduced", "root_caused", "fixing", "verifying", "closed"}
    assert {case["stage"] for case in cases} == stages
    assert {"fixed", "hardened"} <= {case["resolution"] for case in cases}
    assert all(any(case[field] for case in cases) for field in ("reopened", "hunts", "waiting_on"))


def test_every_linked_figure_opens_exactly_what_it_counts(demo):
    troubled = [test for test in demo.tests().values() if test["case"] or test["verdict"] != "stable"]
    paths = ["", "/board", "/tests", "/digest", "/divergence", "/green-but-wrong", "/quarantine"]
    paths += [f"/tests/{test['id']}" for test in troubled]
    paths += [f"/cases/{case['id']}" for case in demo.get("/cases")["items"]]
    paths += ["/signatures/1", "/signatures/1?recent=true", "/runs/1", "/runs/2"]

    figures, wrong = disagreements(demo.client, ["/?deleted=true", *(demo.pages + path for path in paths)])

    assert wrong == {}
    kinds = ("cost=red", "cost=time", "cost=retries", "cost=streak", "case=", "standing=", "signature=")
    kinds += ("flakes=any", "flakes=alone", "flakes=time", "since=", "day=", "verdict=", "cause=", "#opened")
    assert [kind for kind in kinds if not any(kind in figure.address for figure in figures)] == []
