from uuid import UUID


def order(number):
    return f"test_order[{UUID(int=0xABCDEF0123456789ABCDEF0123456789 + number, version=4)}]"


def passes(api):
    return [test["attempts"]["passed"] for test in api.get("/tests")["items"]]


def link(api, new, old):
    return f"{api.path}/tests/{new}/earlier-names/{old}"


def test_a_uuid_that_is_new_in_every_run_makes_no_new_test(api):
    for run in range(3):
        api.run({order(2 * run): "pass", order(2 * run + 1): "pass"})
    assert passes(api) == [3, 3]


def test_constant_uuids_stay_apart_when_shards_part_them_or_more_are_added(api):
    api.run({order(1): "pass", order(2): "pass"})
    api.run({order(2): "pass"})
    api.run({order(2): "pass"})
    api.run({order(1): "pass"})
    api.run({order(3): "pass"})
    assert passes(api) == [2, 3, 1]


def test_a_renamed_test_can_be_joined_to_its_history_and_parted_again(api):
    api.run({"test_old": "retry"})
    api.run({"test_new": "pass"})
    before = api.tests()
    old, new = before["test_old"]["id"], before["test_new"]["id"]

    assert api.client.put(link(api, new, old)).status_code == 204

    (joined,) = api.tests().values()
    assert (joined["name"], joined["verdict"], joined["attempts"]["passed"]) == ("test_new", "flaky", 2)
    assert api.get(f"/tests/{old}")["id"] == new
    assert len(api.get(f"/tests/{new}/failures")["items"]) == 1
    assert [test["name"] for test in api.get(f"/tests/{new}/earlier-names")["items"]] == ["test_old"]

    assert api.client.delete(link(api, new, old)).status_code == 204

    assert {name: (test["verdict"], test["attempts"]) for name, test in api.tests().items()} == {
        name: (test["verdict"], test["attempts"]) for name, test in before.items()
    }


def test_renames_chain_but_never_loop(api):
    for name in "abc":
        api.run({name: "pass"})
    a, b, c = (test["id"] for test in api.tests().values())

    statuses = [
        api.client.put(link(api, *pair)).status_code for pair in [(b, a), (c, b), (a, c), (c, c), (c, a)]
    ]

    assert statuses == [204, 204, 422, 422, 409]
    assert passes(api) == [3]


def suggestions(api):
    return [(pair["old"]["name"], pair["new"]["name"]) for pair in api.get("/suggested-renames")["items"]]


def test_a_rename_is_suggested_until_it_is_joined(api):
    api.run({"test_pays_by_card": "pass", "test_ships": "pass"})
    api.run({"test_pays_by_credit_card": "pass", "test_ships": "pass"})
    assert suggestions(api) == [("test_pays_by_card", "test_pays_by_credit_card")]

    tests = api.tests()
    api.client.put(link(api, tests["test_pays_by_credit_card"]["id"], tests["test_pays_by_card"]["id"]))

    assert suggestions(api) == []


def test_two_tests_that_ran_side_by_side_are_no_rename(api):
    api.run({"test_pays_by_card": "pass"})
    api.run({"test_pays_by_card": "pass", "test_pays_by_credit_card": "pass"})
    api.run({"test_pays_by_credit_card": "pass"})
    assert suggestions(api) == []
