from markdown_it import MarkdownIt

from flakeboard.domain.cases import discussion
from flakeboard.domain.cases.markdown import as_markdown
from tests.support.cases import FIX, OFTEN

AWKWARD = "test_`x`_<b>[a](https://example.com)*y*\n# z"


def rendered(project):
    return MarkdownIt("commonmark").render(as_markdown(project.case(), project.events[1]))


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
    project.save(discussion.ask(project.case(), "Which?", ["The test", "The code"], "payments", project.act))

    html = rendered(project)

    assert "<strong>lock</strong>" in html
    assert "<li>Option: The code</li>" in html
