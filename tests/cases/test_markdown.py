from markdown_it import MarkdownIt

from flakeboard.domain.cases import editing
from flakeboard.domain.cases.markdown import as_markdown
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.parsed_reports import Failure
from tests.support.api import START
from tests.support.cases import FIX, OFTEN

AWKWARD = "test_`x`_<b>[a](https://example.com)*y*\n# z"


def rendered(project, example=None):
    return MarkdownIt("commonmark").render(as_markdown(project.case(), project.events[1], example))


def test_names_stay_text(project):
    project.runs({AWKWARD: OFTEN})
    project.claim()
    project.runs({AWKWARD: "pr"}, commit=FIX)

    html = rendered(project)

    assert html.count("test_`x`_&lt;b&gt;[a](https://example.com)*y* # z") == 4
    assert html.count("<h1>") == 1


def test_an_unclosed_fence_does_not_swallow_what_follows(project):
    project.runs(OFTEN)
    project.edit(reproduction="```\npytest -k pay", mechanism="A **lock** is dropped.")
    project.save(editing.ask(project.case(), "Which?", ["The test", "The code"], "payments", project.by))

    html = rendered(project)

    assert "<strong>lock</strong>" in html
    assert "<li>Option: The code</li>" in html


def test_a_failure_is_given_whole_and_cannot_end_its_fence(project):
    project.runs(OFTEN)
    upload = Upload(1, 7, Origin(Env.CI, branch="<b>main", started_at=START), START)

    html = rendered(project, (upload, Failure("Error", "No answer", "````\n# <b>Late</b>\n```", "")))

    assert "<p>Run 7 (ci), 2026-03-02 09:00 UTC, <code>&lt;b&gt;main</code></p>" in html
    assert "No answer\n\n````\n# &lt;b&gt;Late&lt;/b&gt;\n```\n</code></pre>\n<h2>Timeline</h2>" in html
