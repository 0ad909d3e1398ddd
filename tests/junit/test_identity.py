import pytest

from tests.support.readings import case, failed, keys, read, sample, stories, story, suite, suites

ONE = "f607da12-2001-41de-91a5-0398a2cde44e"
OTHER = "0b1c9e54-77aa-4c1e-8d0f-5a6b7c8d9e0f"
CHECKOUTS = [
    "/home/runner/work/shop/shop",
    "/builds/platform/shop",
    "/var/lib/jenkins/workspace/shop_main",
    "/var/lib/buildkite-agent/builds/agent-3/platform/shop",
    "/home/vsts/work/1/s",
    "/home/circleci/project",
    "/Users/dev/src/shop",
    "/Users/dev/Documents/code/shop",
    "/usr/src/app",
    "/app",
    "D:\\a\\shop\\shop",
    "C:\\Users\\dev\\source\\repos\\shop",
]


def in_pytest(*names):
    return suite(*map(case, names), name="pytest", tests=len(names))


def test_stored_keys_never_change():
    assert keys(in_pytest("test_a[1]")) == ["893e1f6da8a1314db553\x1ftest_a[1]"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (in_pytest("t[&lt;A object at 0x7fc88d0513c0>]"), in_pytest("t[&lt;A object at 0x104f3a2d0>]")),
        (in_pytest(f"t[{ONE}]"), in_pytest(f"t[{OTHER}]")),
        (in_pytest("t[x@y]@database"), in_pytest("t[x@y]")),
        (in_pytest("t@database"), in_pytest("t")),
        (in_pytest("t[/tmp/pytest-of-ci/pytest-3/a]"), in_pytest("t[/tmp/pytest-of-dev/pytest-41/a]")),
        (in_pytest("t[/builds/a/shop/tests/a.json]"), in_pytest("t[/home/dev/shop/tests/a.json]")),
        (suite(case("[1] [B@3fa81c02")), suite(case("[1] [B@71d09be4"))),
        (suite(case(), name="Cart-20260301091500"), suite(case(), name="Cart-20260302104512")),
        (suite(case(), name="shop@stress-0"), suite(case(), name="shop")),
        (suite(case(file="test/cart.exs:7")), suite(case(file="./test/cart.exs:19"))),
        (suite(case(line=7)), suite(case(line=19))),
        (suite(case("L12: adds", classname="t.cart_t")), suite(case("L31: adds", classname="t.cart_t"))),
        (suite(case("1 - adds", classname="t.cart_t")), suite(case("4 - adds", classname="t.cart_t"))),
        (suite(case(classname="chrome.123_0_6312.linux")), suite(case(classname="chrome.124_0_1.linux"))),
        (suite(case(), name="tests\\cart.test.js"), suite(case(), name="tests/cart.test.js")),
        (suite(case(ONE, classname=ONE)), suite(case(OTHER, classname=OTHER))),
        (suite(case(), hostname="runner-1"), suite(case(), hostname="runner-2")),
    ],
)
def test_a_key_survives_what_changes_between_runs(one, other):
    assert keys(one) == keys(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("t[0x10]", "t[0x20]"),
        ("t[0xdeadbeef]", "t[0xcafebabe]"),
        ("t[0x7fffffffffff]", "t[0xffffffffffff]"),
        ("t[a@decade.example]", "t[a@facade.example]"),
        ("t[/api/users]", "t[/api/orders]"),
        ("t[/home/a/notes.txt]", "t[/home/b/notes.txt]"),
        ("t[1-3]", "t[2-3]"),
        ("t[5m]", "t[1m]"),
        ("TestSame/same", "TestSame/same#01"),
        ("1 - 1 is 0", "2 - 1 is 0"),
        ("supports firefox 3.5", "supports firefox 3.6"),
        ("t[&#1;]", "t[&#2;]"),
        ("x" * 5000 + "a" + "x" * 5000, "x" * 5000 + "b" + "x" * 5000),
    ],
    ids=lambda name: name[:30],
)
@pytest.mark.parametrize("runner", ["pytest", "unit"])
def test_different_names_stay_different_even_in_separate_shards(runner, one, other):
    assert keys(suite(case(one), name=runner)) != keys(suite(case(other), name=runner))


@pytest.mark.parametrize("checkout", CHECKOUTS)
@pytest.mark.parametrize("path", ["tests/unit/cart.js", "src/cart/index.test.js", "cart.test.js"])
def test_a_key_is_the_same_in_every_checkout(checkout, path):
    assert keys(suite(case(file=f"{checkout}/{path}"))) == keys(suite(case(file=path)))


def test_cases_that_differ_only_in_file_are_different_tests_in_any_shard():
    one, other = case(file="spec/a.rb"), case(file="spec/b.rb")
    assert keys(suite(one, other)) == keys(suite(one)) + keys(suite(other))


def test_namesake_files_in_two_packages_of_one_checkout_are_different_tests():
    reading = read(suite(failed(file="/app/web/tests/a.js")), suite(case(file="/app/api/tests/a.js")))
    assert len(reading.tests) == 2


def test_a_key_does_not_depend_on_the_outcome():
    neighbour = case("b", file="main.c")
    moved = case("a", '<failure file="main.c"/>')
    assert keys(suite(moved, neighbour)) == keys(suite(case("a", file="main.c"), neighbour))
    assert keys(suite(failed("a", file="A.swift"), case("b"))) == keys(suite(case("a"), case("b")))


def test_pytests_formats_and_xdist_agree():
    assert keys(sample("pytest-xunit1")) == keys(sample("pytest-xunit2"))
    assert set(keys(sample("pytest-xunit2"))) < set(keys(sample("pytest-xdist")))


def test_phpunit_keys_do_not_depend_on_how_it_was_invoked():
    inner = suite(case(file="/app/tests/CartTest.php"), name="CartTest", assertions=1)
    assert keys(suite(inner, name="/app/phpunit.xml", assertions=1)) == keys(inner)


def test_cypress_suites_belong_to_the_file_of_their_root_suite():
    specs = (suite(name="Root Suite", file=f"cypress/{name}.cy.js") + suite(case()) for name in "ab")
    reading = read(suites(*specs, name="Mocha Tests"))
    assert [test.names.file for test in reading.tests] == ["cypress/a.cy.js", "cypress/b.cy.js"]


@pytest.mark.parametrize(
    "names", [(f"t[{ONE}]", f"t[{OTHER}]"), ("t[A at 0x7fc88d05]", "t[A at 0x7fc88d99]")]
)
def test_masking_never_merges_the_tests_of_one_upload(names):
    assert [marks for _, marks in stories(read(in_pytest(*names)))] == ["P", "P"]
    assert [marks for _, marks in stories(read(*map(in_pytest, names)))] == ["P", "P"]


def test_a_masked_name_is_still_rerun_as_one_test():
    one, other = case(f"t[{ONE}]"), case(f"t[{OTHER}]")
    assert [marks for _, marks in stories(read(suite(one, one, other, name="pytest", tests=2)))] == [
        "Fp",
        "P",
    ]


def test_a_literal_key_does_not_depend_on_shard_mates():
    plain, _, together = read(in_pytest("t", f"t[{ONE}]", f"t[{OTHER}]")).tests
    [alone] = read(in_pytest(f"t[{OTHER}]")).tests
    assert plain.volatile is None
    assert OTHER in alone.volatile.literal
    assert together.volatile.literal == alone.volatile.literal


def test_twins_with_one_uuid_have_different_literal_keys():
    first, second = read(suite(case(ONE), case(ONE))).tests
    assert first.volatile.literal != second.volatile.literal


def test_pytest_repeats_suffix_is_stripped_on_request():
    assert story(read(sample("pytest-repeat")), "test_pass") == ""
    reading = read(sample("pytest-repeat"), strip_repeats=True)
    assert story(reading, "test_flaky") == "FPP"
    assert story(reading, "test_param[1-3]") == "PPP"
    assert [test.key for test in reading.tests] == keys(sample("pytest-xunit2"))


def test_long_names_are_capped():
    [test] = read(suite(case("n" * 9000, classname="c" * 9000, file="f" * 9000), name="s" * 9000)).tests
    assert (
        max(map(len, (test.key, test.names.name, test.names.classname, test.names.suite, test.names.file)))
        == 1000
    )
