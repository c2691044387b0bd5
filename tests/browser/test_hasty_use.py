"""What a user does while an answer is under way, or when none comes."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.explain_driver import EXCHANGE

# A busy page takes the third key before Dash puts back the caret of the second.
_TYPE_AT_ONCE = """async field => {
    field.select();
    document.execCommand('insertText', false, '1.');
    await null;
    document.execCommand('insertText', false, '0');
    field.setSelectionRange(2, 2);
    document.execCommand('insertText', false, '2');
}"""


@pytest.fixture
def duel(explain, explain_tab):
    explain.visit("study=duel&tabs=corner:grid")
    yield explain
    explain_tab[1][:] = [each for each in explain_tab[1] if "Failed to load" not in each]


@contextmanager
def answer_held(explain):
    """Presses a preset, and gives the route of its question."""
    held = []
    explain.page.route(EXCHANGE, lambda route: held.append(route), times=1)
    explain.page.get_by_role("button", name="EN 50160").click()
    while not held:
        explain.page.wait_for_timeout(10)
    yield held[0]
    explain.settle()


def test_fast_typing_keeps_its_order(duel):
    field = duel.control("high", 0)
    field.focus()
    field.evaluate(_TYPE_AT_ONCE)
    duel.answered(lambda: field.press("Enter"))
    assert duel.view.box[0][1] == 1.02


def test_an_answer_does_not_overwrite_what_is_being_typed(duel):
    field = duel.control("high", 0)
    with answer_held(duel) as route:
        field.fill("1.0")
        route.continue_()
    # That makes the text that the field had before the preset.
    field.press("5")
    duel.answered(lambda: field.press("Enter"))
    assert duel.view.box == ((0.9, 1.05), (0.9, 1.1))


def test_back_is_followed_though_the_answer_under_way_is_lost(duel):
    with answer_held(duel) as route:
        duel.go_to("study=duel&box=0.97:1,0.97:1")
        route.abort()
    expect(duel.page.locator("#sentence")).to_be_visible()
    assert duel.view.box == ((0.97, 1), (0.97, 1))


def test_an_edit_that_the_server_will_never_take_is_not_sent_again(duel):
    with answer_held(duel) as route:
        route.fulfill(status=413)
    duel.type("1.02", "high", 1)
    assert duel.view.box == ((0.95, 1.05), (0.95, 1.02))


def test_keys_pick_a_bus_and_its_worst_time(duel):
    duel.page.get_by_role("application", name="Grid").focus()
    duel.keys("ArrowLeft", "ArrowLeft", "Enter")
    assert "Bus 4, Hospital" in duel.page.text_content("#grid-spoken")
    assert duel.view.step == (duel.study.log.voltages["V4"] - 1).abs().argmax()
