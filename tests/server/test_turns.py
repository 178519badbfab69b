import threading

import pytest

from floatviz.server import turns


@pytest.fixture
def other_page():
    """Starts a page in another thread, and gives an event that is set once it has its turn."""

    def start():
        has_turn = threading.Event()

        def page():
            with turns.in_turn():
                has_turn.set()

        threading.Thread(target=page, daemon=True).start()
        return has_turn

    return start


def test_a_page_waits_until_the_one_before_it_ends_or_steps_aside(other_page, monkeypatch):
    monkeypatch.setattr(turns, "_LONGEST_TURN_SECONDS", 1000)
    with turns.in_turn():
        second = other_page()
        assert not second.wait(0.1)
        with turns.aside():
            assert second.wait(60)
        third = other_page()
        assert not third.wait(0.1)
    assert third.wait(60)


def test_a_page_that_is_stuck_holds_nobody_up_for_long(other_page):
    with turns.in_turn():
        assert other_page().wait(60) and other_page().wait(60)
