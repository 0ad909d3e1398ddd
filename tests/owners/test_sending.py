from flakeboard.client.api import Client
from flakeboard.client.codeowners import send_codeowners
from flakeboard.probe.reporting.config import ServerConfig
from tests.support.checkouts import call, checkout, commit, git, laptop, write
from tests.support.databases import sqlite_only
from tests.support.receivers import nobody_listening
from tests.support.reports import report

FILES = {
    ".github/CODEOWNERS": "/billing/ @billing\n",
    "CODEOWNERS": "* @outranked\n",
    "billing/src/test/java/shop/TaxTest.java": "",
}


@sqlite_only
def test_the_default_branchs_copy_is_sent_and_only_ever_replaced_by_a_newer(server, tmp_path):
    origin = checkout(tmp_path / "shop", FILES)
    git(tmp_path, "clone", "--quiet", str(origin), "clone")
    clone = tmp_path / "clone"
    commit(clone, {".github/CODEOWNERS": "* @unpushed\n"})
    write(clone, {"billing/junit.xml": report({"adds": "pass"}, "shop.TaxTest").decode()})

    def owners():
        return server.project().tests()["adds"]["owners"]

    def send(folder):
        return send_codeowners(Client(ServerConfig(server.url, "shop")), folder, {"default_branch": "main"})

    done = call(clone / "billing", laptop(tmp_path, server.url), "upload", "junit.xml")
    assert "sent .github/CODEOWNERS" in done.stdout, done.stderr
    assert owners() == ["@billing"]
    assert send(clone) is None

    commit(origin, {".github/CODEOWNERS": "* @tax\n"})
    copying = ["cp", clone / "billing/junit.xml", "junit.xml"]
    done = call(origin, laptop(tmp_path, server.url), "run", "--report", "junit.xml", "--", *copying)
    assert "sent .github/CODEOWNERS" in done.stderr, done.stderr
    assert send(clone) is None
    assert owners() == ["@tax"]

    git(origin, "rm", "--quiet", ".github/CODEOWNERS", "CODEOWNERS")
    commit(origin)
    send(origin)
    assert owners() == []


def test_a_server_that_is_down_is_passed_over(tmp_path):
    with nobody_listening() as url:
        assert send_codeowners(Client(ServerConfig(url, "shop")), checkout(tmp_path, FILES), {}) is None
