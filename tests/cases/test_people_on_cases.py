"""Who a case is assigned to, and who it waits for."""

from tests.support.pages import Pages

QUESTION = {"question": "Drop it?", "options": ["Yes", "No"], "owner": "payments"}


def listed(triage, **filters):
    return [case["id"] for case in triage.api.get("/cases", **filters)["items"]]


def test_an_assignee_is_one_person_in_any_letter_case(triage):
    first, second = triage.flake("test_pay")["id"], triage.flake("test_ship")["id"]
    for name, retyped in (("Dana", " dANA"), ("Émile", "éMILE")):
        triage.edit(first, assignee=name)

        assert triage.edit(second, assignee=retyped)["assignee"] == name
        assert listed(triage, assignee=name.upper()) == [first, second]
        assert listed(triage, assignee=name[:-1]) == []

    respelt = triage.send("PATCH", "", {"cases": [first, second], "assignee": "émile"})
    assert [case["assignee"] for case in respelt["items"]] == ["émile", "émile"]


def test_a_dismissed_case_waits_for_no_decision_until_it_is_reopened(triage, backend):
    case, pages = triage.flake()["id"], Pages(triage.api, backend)
    triage.send("POST", f"/{case}/decision", QUESTION, 201)

    triage.edit(case, stage="closed", resolution="accepted", reason="Rare enough.")
    assert listed(triage, waiting=True) == []
    assert pages.get("/board", view="waiting").values("data-case", "li") == []

    triage.edit(case, stage="detected")
    assert listed(triage, waiting=True) == [case]


def test_an_answer_with_no_name_is_not_credited_to_whoever_was_asked(triage, backend):
    case = triage.flake()["id"]
    triage.send("POST", f"/{case}/decision", QUESTION, 201)
    triage.send("POST", f"/{case}/answer", {"answer": "Yes"})

    text = Pages(triage.api, backend).get(f"/cases/{case}").text
    assert "Asked of payments" in text
    assert "answered by" not in text
