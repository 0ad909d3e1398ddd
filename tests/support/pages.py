"""Pages as a test reads them, and a small project that puts something on each."""

from html.parser import HTMLParser

from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.projects import get_project
from tests.support.databases import recorded_queries
from tests.support.reports import report, sha

# Below a project's address. The numbers are those of the first test, run and signature.
PROJECT_PAGES = (
    *("", "/tests", "/tests/1", "/tests/1/join", "/runs", "/runs/1", "/signatures/1"),
    *("/grid", "/divergence", "/upload", "/settings", "/digest", "/runs/2/skipped"),
)


class Html(HTMLParser):
    """A page's words, with white space collapsed, and its elements."""

    def __init__(self, markup):
        super().__init__()
        self.elements, self._words = [], []
        self.feed(markup)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag not in ("a", "strong", "code", "wbr"):
            self._words.append(" ")

    def handle_data(self, data):
        self._words.append(data)

    def values(self, attribute, tag=None):
        return [
            found[attribute] for name, found in self.elements if attribute in found and tag in (None, name)
        ]

    @property
    def links(self):
        return self.values("href", "a")

    def in_order(self, *words):
        places = [self.text.index(word) for word in words]
        return places == sorted(places)


class Pages:
    def __init__(self, api, backend):
        self.api = api
        self.backend = backend

    def get(self, path="", expect=200, **parameters):
        """A page of the project, once the analysis has caught up."""
        catch_up(self.backend, get_project(self.backend, self.api.name))
        return self.read(self.api.client.get(self.api.pages + path, params=parameters or None), expect)

    def post(self, path, expect=200, **fields):
        return self.read(self.api.client.post(self.api.pages + path, data=fields), expect)

    def of_test(self, name):
        return self.get(f"/tests/{self.api.tests()[name]['id']}")

    @staticmethod
    def read(answer, expect=200):
        assert answer.status_code == expect, answer.text
        return Html(answer.text)


def queries_by_page(backend, client, addresses):
    counts = {}
    for address in addresses:
        with recorded_queries(backend) as queries:
            assert client.get(address).status_code == 200, address
        counts[address] = len(queries)
    return counts


def send_troubles(api, suffix="", runs=12, **parameters):
    """test_pay flakes in CI, test_tax is broken, test_ship is skipped locally and test_cart is steady."""
    words = {"classname": f"tests.test_shop{suffix}", "message": f"TimeoutError: no answer{suffix}"}
    for run in range(runs):
        for env in ("ci", "local"):
            outcomes = {
                "test_pay": "fail" if env == "ci" and run % 2 == 0 else "pass",
                "test_tax": "fail" if run >= runs // 2 else "pass",
                "test_ship": "skip" if env == "local" else "pass",
                "test_cart": "pass",
            }
            body = report({name + suffix: outcome for name, outcome in outcomes.items()}, **words)
            commit = sha("first" if run < runs // 2 else "second")
            api.run(
                body, **{"env": env, "commit": commit, "host": f"{env}-{run % 3}{suffix}"[:255]} | parameters
            )
