from tests.support.pages import Pages
from tests.support.quarantining import Keeper


def timed_out_in(call):
    text = f"def test_pay():\n&gt;       {call}\nE       TimeoutError\n\ntests/test_shop.py:3: TimeoutError"
    failure = f'<failure message="TimeoutError">{text}</failure>'
    case = f'<testcase classname="tests.test_shop" name="test_pay">{failure}</testcase>'
    steady = '<testcase classname="tests.test_shop" name="test_steady"/>'
    return f'<testsuite name="unit">{case}{steady}</testsuite>'.encode()


def test_a_refused_failure_that_reads_like_the_excused_one_shows_how_it_differs(api):
    keeper = Keeper(api)
    api.run(timed_out_in("connect()"))
    keeper.quarantined("ppp")

    def page():
        return Pages.read(api.client.get(f"{api.pages}/quarantine")).text

    assert keeper.judge(timed_out_in("connect()"))["excused"] == 1
    assert "Signature:" not in page()
    assert keeper.judge(timed_out_in("charge()"))["excused"] == 0
    shown = page()
    assert "Refused TimeoutError Signature: TimeoutError · at: charge()" in shown
    assert "Excused TimeoutError Signature: TimeoutError · at: connect()" in shown
