"""What a simulated person can do to a case."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from flakeboard.domain.cases.fields import Changes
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
from flakeboard.store import quarantines, uploads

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
