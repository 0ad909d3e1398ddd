"""What the simulated team does about its flakes, so that the board has a case at every stage."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from flakeboard.demo import stories
from flakeboard.demo.schedule import commit_of
from flakeboard.domain.cases.case import Resolution, Stage
from flakeboard.domain.cases.fields import Changes
from flakeboard.domain.findings import Cause
from flakeboard.domain.history import Upload
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.hunts.result import Experiment, HuntFinding, Tally
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.quarantine.terms import Terms
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.hunts import add_hunt
from flakeboard.services.quarantine.edits import QuarantineEditor
from flakeboard.services.quarantine.gate import judge_upload
from flakeboard.store.results import uploads
from flakeboard.store.triage import quarantines

Action = Callable[[CaseEditor, int], object]


def edit(changes: Changes) -> Action:
    return lambda editor, case: editor.edit(case, changes)


def comment(text: str) -> Action:
    return lambda editor, case: editor.comment(case, text)


def ask(question: str, *options: str, owner: str) -> Action:
    return lambda editor, case: editor.ask(case, question, options, owner)


def hunt_down(victim: str, polluter: str, leaked: str, commit: str) -> Action:
    """As `flakeboard hunt` would report an order dependency."""
    recipe, reproduced, alone = Recipe(before=(polluter,)), Tally(5, 5), Tally(0, 8)
    report = HuntReport(
        test=victim,
        finding=HuntFinding.ORDER,
        summary=f"Failed {reproduced} runs {recipe.describe()}, and {alone} alone.",
        polluter=polluter,
        leaked=(leaked,),
        recipe=recipe,
        reproduced=reproduced,
        command=f"pytest {polluter} {victim}",
        experiments={
            Experiment.ALONE: alone,
            Experiment.SHUFFLED: Tally(1, 3),
            Experiment.CONFIRMATION: reproduced,
        },
    )
    origin = Origin(Env.LOCAL, commit=commit, dirty=False, host="laptop-a")
    return lambda editor, _case: add_hunt(editor.backend, editor.project, report, None, origin, editor.actor)


def quarantine(reason: str, days: int) -> Action:
    def action(editor: CaseEditor, case: int) -> object:
        terms = Terms(reason, editor.actor or "", editor.backend.now() + timedelta(days=days))
        return QuarantineEditor(editor.backend, editor.project, editor.actor).put_case(case, terms)

    return action


def gate_the_runs_so_far(editor: CaseEditor, _case: int) -> None:
    """Afterwards and all at once, since an analysis for every run would make the demo slow to load."""
    with editor.backend.database.read() as tx:
        active = quarantines.active_quarantines(tx, editor.project.id, editor.backend.now())
        since = uploads.uploads_since(tx, editor.project.id, max(each.set_at for each in active))
    for stored in since:
        if stored.contents.attempts.failed and stored.upload.origin.env is Env.CI:
            _gate(editor, stored.upload)


def _gate(editor: CaseEditor, upload: Upload) -> None:
    then = replace(editor.backend, now=lambda: upload.received_at)
    judge_upload(then, editor.project, upload.id, gate=True)


@dataclass(frozen=True, slots=True)
class TriageStep:
    before_merge: int
    team: str  # who acts
    test: str
    action: Action


STEPS = (
    TriageStep(
        stories.EMAIL_FIXED - 6,
        "checkout",
        "test_receipt_is_sent_once",
        quarantine("It blocks merges while the outbox is being mended.", days=21),
    ),
    TriageStep(
        stories.EMAIL_FIXED - 6,
        "checkout",
        "test_receipt_is_sent_once",
        edit(
            {
                "stage": Stage.ROOT_CAUSED,
                "assignee": "checkout",
                "reproduction": "Run it 50 times with two workers: it fails about 7 times.",
                "cause": Cause.PRODUCT_BUG,
                "mechanism": "Two workers can both read an outbox row before either marks it as sent. "
                "The test is right: customers get two receipts.",
            }
        ),
    ),
    TriageStep(stories.EMAIL_FIXED, "checkout", "test_receipt_is_sent_once", gate_the_runs_so_far),
    TriageStep(
        stories.EMAIL_FIXED,
        "checkout",
        "test_receipt_is_sent_once",
        edit(
            {
                "stage": Stage.VERIFYING,
                "hypothesis": "Claiming the row with `FOR UPDATE SKIP LOCKED` leaves it to one worker.",
                "fix_commit": commit_of(stories.EMAIL_FIXED),
            }
        ),
    ),
    TriageStep(
        stories.SEARCH_FIX_CLAIMED,
        "platform",
        "test_routes_to_second_region",
        quarantine(
            "The gateway is slow to start on busy runners. Its readiness poll is being rewritten.", days=16
        ),
    ),
    TriageStep(
        stories.SEARCH_FIX_CLAIMED,
        "reporting",
        "test_rows_keep_their_order",
        quarantine("Two rows swap now and then, which no customer's export depends on.", days=11),
    ),
    TriageStep(
        stories.SEARCH_FIX_CLAIMED,
        "search",
        "test_new_product_is_searchable",
        edit(
            {
                "stage": Stage.VERIFYING,
                "assignee": "search",
                "reproduction": "Run it 30 times without retries.",
                "cause": Cause.ASYNC_WAIT,
                "mechanism": "The test searches before the index has taken in the new product.",
                "hypothesis": "The wait is too short. Two seconds instead of one will be enough.",
                "fix_commit": commit_of(stories.SEARCH_FIX_CLAIMED),
            }
        ),
    ),
    TriageStep(
        stories.SEARCH_FIX_CLAIMED,
        "checkout",
        "test_receiver_accepts_signed_event",
        edit(
            {
                "resolution": Resolution.HARDENED,
                "assignee": "checkout",
                "tried": "2,000 runs alone, shuffled and under load, without a failure.",
                "hardening": "No test binds a fixed port any more: each asks for port 0.",
            }
        ),
    ),
    TriageStep(stories.EXPORT_FIXED, "platform", "test_routes_to_second_region", gate_the_runs_so_far),
    TriageStep(
        stories.EXPORT_FIXED,
        "search",
        "test_new_product_is_searchable",
        comment(
            "A longer wait changed nothing, so the refresh is **lost**, not late. Who else calls `refresh()`?"
        ),
    ),
    TriageStep(
        stories.EXPORT_FIXED,
        "reporting",
        "test_rows_keep_their_order",
        edit(
            {
                "stage": Stage.VERIFYING,
                "assignee": "reporting",
                "reproduction": "Create two orders within one millisecond.",
                "cause": Cause.TIME,
                "mechanism": "The export sorts by `created_at` alone, so rows with equal times may swap.",
                "hypothesis": "Sorting by `created_at, id` makes the order total.",
                "fix_commit": commit_of(stories.EXPORT_FIXED),
            }
        ),
    ),
    TriageStep(
        stories.EXPORT_FIXED,
        "platform",
        "test_routes_to_second_region",
        edit(
            {
                "stage": Stage.FIXING,
                "assignee": "platform",
                "reproduction": "Run it beside three busy processes on one core.",
                "cause": Cause.ASYNC_WAIT,
                "mechanism": "The fixture polls for readiness for 0.5 s, then carries on without a word.",
                "hypothesis": "A 30 s deadline that fails loudly, with the last state seen, ends it.",
            }
        ),
    ),
    TriageStep(stories.RENAMED, "platform", "test_routes_to_second_region", gate_the_runs_so_far),
    TriageStep(
        stories.RENAMED,
        "accounts",
        "test_welcome_template_is_found",
        hunt_down(
            "tests/test_onboarding.py::test_welcome_template_is_found",
            polluter="tests/test_profiles.py::test_new_profile_is_empty",
            leaked="$HOME",
            commit=commit_of(stories.RENAMED - 1),
        ),
    ),
    TriageStep(
        stories.RENAMED,
        "accounts",
        "test_welcome_template_is_found",
        edit(
            {
                "stage": Stage.ROOT_CAUSED,
                "assignee": "accounts",
                "reproduction": "Run `test_new_profile_is_empty`, then this test, in one process.",
                "cause": Cause.TEST_ORDER,
                "mechanism": "`test_new_profile_is_empty` sets `HOME` and never puts it back.",
            }
        ),
    ),
    TriageStep(
        stories.RENAMED,
        "catalog",
        "test_add_product",
        edit(
            {
                "stage": Stage.REPRODUCED,
                "assignee": "catalog",
                "reproduction": "Leave the development server running, and run the suite until it fails.",
            }
        ),
    ),
    TriageStep(
        stories.RENAMED,
        "checkout",
        "test_half_cents_round_up",
        ask(
            "The test rounds half a cent up, and the code now rounds it to even. Which is right?",
            "Half up: change the code back",
            "Half to even: change the test",
            owner="finance",
        ),
    ),
)
