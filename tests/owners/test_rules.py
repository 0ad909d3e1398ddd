from datetime import UTC, datetime, timedelta

import pytest

from flakeboard.domain.names import TestName
from flakeboard.domain.owners.copies import Revision, Syntax
from flakeboard.domain.owners.locating import Locator
from flakeboard.domain.owners.rules import Rules

GITHUB = """\
\ufeff# Everything else.
*            @Acme/Platform
*.js         @web  # not @reviewers
/docs/       docs@example.com
tests/*      @shallow
apps/        @apps
/apps/free
**/logs      @logs
/with\\ space/ @space
/[id]/       @routes
!/apps/      @negated
/apps/       not-an-owner
"""
GITLAB = """\
* @all
[Backend][2] @backend
api/tests/
/api/tests/billing/ @billing @@maintainer
!/api/tests/generated/
/api/tests/generated/kept.py @too-late
^[Quality Gate]
*_test.py @quality
[BACKEND]
/jobs/ @jobs
/api/tests/moved.py @jobs
"""


@pytest.mark.parametrize(
    ("text", "path", "owners"),
    [
        (GITHUB, "setup.py", "@acme/platform"),
        (GITHUB, "ui/cart.js", "@web"),
        (GITHUB, "docs/deep/page.js", "docs@example.com"),
        (GITHUB, "Docs/page.md", "@acme/platform"),
        (GITHUB, "tests/test_a.py", "@shallow"),
        (GITHUB, "tests/unit/test_a.py", "@acme/platform"),
        (GITHUB, "src/apps/a.py", "@apps"),
        (GITHUB, "apps/a.py", "@apps"),
        (GITHUB, "apps/free/a.py", ""),
        (GITHUB, "a/b/logs/c.py", "@logs"),
        (GITHUB, "with space/a.py", "@space"),
        (GITHUB, "[id]/a.py", "@routes"),
        (GITHUB, "i/a.py", "@acme/platform"),
        (GITLAB, "deep/api/tests/a.py", "@all @backend"),
        (GITLAB, "api/tests/billing/a_test.py", "@@maintainer @all @billing @quality"),
        (GITLAB, "api/tests/generated/kept.py", "@all"),
        (GITLAB, "api/tests/moved.py", "@all @jobs"),
    ],
    ids=lambda value: value[:30],
)
def test_a_path_has_the_owners_that_its_host_would_give_it(text, path, owners):
    assert Rules(text).owners_of(path) == tuple(owners.split())


def test_only_gitlab_matches_a_relative_path_at_any_depth():
    found = [Rules("api/tests/ @api", syntax).owners_of("deep/api/tests/a.py") for syntax in Syntax]

    assert found == [(), ("@api",)]


@pytest.mark.parametrize(
    ("pattern", "owned", "other"),
    [
        ("/spec/models", "spec/models", "spec/models/cart_spec.rb"),
        ("/spec/models/", "spec/models/deep/cart_spec.rb", "old/spec/models/cart_spec.rb"),
        ("/docs/**", "docs/a.md", "docs/deep/a.md"),
        ("/docs/**/*.md", "docs/a.md", "docs/deep/a.txt"),
        ("*test*", "deep/.test_a.py", "tests/a.py"),
        ("[!a-c]?\\*.py", "deep/dd*.py", "deep/bd*.py"),
    ],
)
def test_on_gitlab_a_pattern_matches_the_whole_path(pattern, owned, other):
    rules = Rules(f"{pattern} @team", Syntax.GITLAB)
    assert [rules.owners_of(owned), rules.owners_of(other)] == [("@team",), ()]


@pytest.mark.parametrize("line", ["*a" * 40 + "b @slow", "/[unclosed @x", "/[z-a] @x", "\\"])
def test_a_line_that_cannot_be_used_spoils_no_other(line):
    assert Rules(f"* @all\n{line}", Syntax.GITLAB).owners_of("a" * 200) == ("@all",)


FILES = [
    "services/shop/tests/test_cart.py",
    "one/tests/test_twin.py",
    "two/tests/test_twin.py",
    "billing/src/test/kotlin/com/acme/tax/RateTest.kt",
    "legacy/src/test/kotlin/com/acme/old/RateTest.kt",
    "test/Shop.Tests/Cart/TotalTests.cs",
    "tests/Unit/CartTest.php",
    "backend/store/cart/total_test.go",
    "backend/api/api_test.go",
    "web/src/cart.test.ts",
    "e2e/pay.spec.ts",
    "crates/shop/src/cart.rs",
]


@pytest.mark.parametrize(
    ("names", "found", "assumed"),
    [
        (("pytest", "tests.test_cart.TestTotal", "test_a"), FILES[0], "tests/test_cart.py"),
        (("pytest", "tests.test_cart.TestTotal", "test_a", "tests/base.py"), FILES[0], "tests/test_cart.py"),
        (("pytest", "tests.test_twin", "test_a"), "tests/test_twin.py", "tests/test_twin.py"),
        (("django", "shop.tests.CartTests", "test_a"), "shop/tests.py", "shop/tests.py"),
        (("", "com.acme.tax.RateTest$Zero", "adds()"), FILES[3], "src/test/java/com/acme/tax/RateTest.java"),
        (("", "Shop.Tests.Cart.TotalTests", "Adds"), FILES[5], None),
        (("", "Tests\\Unit\\CartTest", "testAdds"), FILES[6], None),
        (("", "example.com/acme/shop/store/cart", "TestA/b"), FILES[7], "store/cart/cart_test.go"),
        (("", "example.com/acme/shop/other", "TestA"), "other/other_test.go", "other/other_test.go"),
        (("", "src/cart.test.ts", "cart > adds"), FILES[9], "src/cart.test.ts"),
        (("pay.spec.ts", "pay.spec.ts", "pays"), FILES[10], "pay.spec.ts"),
        (("", "adds", "cart adds", "C:\\ci\\web\\src\\cart.test.ts"), FILES[9], "C:/ci/web/src/cart.test.ts"),
        (("shop", "shop", "cart::tests::adds"), FILES[11], "src/cart.rs"),
        (("rspec", "spec.models.cart_spec", "adds"), "spec/models/cart_spec.rb", "spec/models/cart_spec.rb"),
        (("cart", "cart adds", "cart adds"), None, None),
    ],
)
def test_a_test_is_traced_to_its_file(names, found, assumed):
    assert [Locator(files).file_of(TestName(*names)) for files in (FILES, [])] == [found, assumed]


def test_ancestry_outranks_the_clock_in_telling_the_newer_copy():
    noon = datetime(2026, 3, 2, 12, tzinfo=UTC)
    parent, child = Revision("a", noon), Revision("b", noon - timedelta(hours=1), ("a",))

    assert child.supersedes(parent)
    assert not parent.supersedes(child)
    assert Revision("c", noon + timedelta(seconds=1)).supersedes(parent)
    assert not Revision("c", noon).supersedes(parent)
