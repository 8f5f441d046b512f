"""Decisions on the page hold: with two tabs, through an outage, and when a save hangs."""

# ruff: noqa: F401, F811
import pytest
from playwright.sync_api import expect

from tests.browsing import (
    browser,
    button,
    give,
    go,
    open_tab,
    ready,
    says,
    server,
    shared_server,
    steps,
)
from tests.serving import serving, settled


@pytest.fixture
def page(server, open_tab):
    give(server, "corpus.txt")
    settled(server, "queue")
    return open_tab(server, "view=review")


def on_screen(page):
    expect(page.locator(".side .text")).to_have_count(2)
    ready(page)
    return page.locator(".side .text").all_inner_texts()


def press(page, key):
    """Returns the pair that was on screen."""
    pair = on_screen(page)
    page.keyboard.press(key)
    expect(page.locator(".side .text")).not_to_have_text(pair)
    return pair


def test_keys_decide_and_undo_also_in_another_browser(server, page, open_tab):
    first, second, third = (press(page, key) for key in "sdu")
    assert steps(server) == [("same", *first), ("different", *second), ("unsure", *third)]
    press(page, "z")
    assert on_screen(page) == third
    press(page, "u")

    other = open_tab(server, "view=review")
    assert on_screen(other) not in (first, second, third)
    other.get_by_role("link", name="Unsure: 1").click()
    expect(other.locator(".side .text")).to_have_text(third)
    ready(other)
    other.keyboard.press("z")
    says(other, "Undone")
    go(other, "History")
    button(other.locator("article", has_text="as the same"), "Undo").click()
    expect(other.locator("article")).to_have_count(1)
    assert steps(server) == [("different", *second)]


def test_a_long_accepted_list_is_undone_after_a_reload(server, open_tab, many):
    give(server, "many.txt", many[:700])
    total = settled(server, "queue", least=0.8)["total"]
    assert total > 200
    page = open_tab(server, "view=review")
    page.get_by_label("Score from").select_option("0.8")
    button(page, f"Accept all {total}").click()
    says(page, f"Marked {total} pairs")
    assert server.get("verdicts").json()["total"] == total
    go(page, "History")
    page.reload()
    button(page, "Undo").click()
    expect(page.get_by_text("Nothing has been decided")).to_be_visible()
    assert server.get("verdicts").json()["total"] == 0


def test_a_second_tab_cannot_overwrite_or_undo_what_it_has_not_seen(server, page, open_tab):
    other = open_tab(server, "view=review")
    assert on_screen(other) == on_screen(page)
    first = press(page, "s")
    press(other, "d")
    says(other, "Not saved: something changed meanwhile")
    assert steps(server) == [("same", *first)]
    second = press(other, "d")
    expect(other.locator("#notice")).not_to_contain_text("Not saved")
    ready(page)
    page.keyboard.press("z")
    says(page, "Not saved")
    assert steps(server) == [("same", *first), ("different", *second)]


def test_a_double_click_decides_one_pair(server, page):
    first = on_screen(page)
    same = button(page, "Same")
    same.click()
    expect(page.locator(".side .text")).not_to_have_text(first)
    second = on_screen(page)
    same.hover()
    page.mouse.down(click_count=2)  # the second half, after a save that was quicker than it
    page.mouse.up(click_count=2)
    expect(same).to_be_focused()
    press(page, "d")
    assert steps(server) == [("same", *first), ("different", *second)]


def test_a_hanging_save_drops_keys_times_out_and_may_land_late(server, page):
    page.clock.install()
    page.reload()
    first, held = on_screen(page), []
    page.route("**/history", lambda route: held.append(route.request.post_data_json))
    page.keyboard.type("sddu")
    expect(page.locator("#saving")).to_have_text("Saving…")
    page.clock.fast_forward(11_000)
    says(page, "The server took too long")
    page.unroute("**/history")
    assert (on_screen(page), len(held), steps(server)) == (first, 1, [])

    server.post("history", json=held[0]).raise_for_status()
    press(page, "d")
    says(page, "Not saved")
    assert steps(server) == [("same", *first)]


def test_an_outage_loses_no_undo_and_queues_no_key(open_tab):
    with serving() as client:
        give(client, "corpus.txt")
        page = open_tab(client, "view=review")
        first, second = press(page, "s"), press(page, "d")
        third = on_screen(page)
    page.keyboard.press("z")
    expect(page.locator("#notice.error")).to_contain_text("may not have been saved")
    expect(page.locator("#problem")).to_contain_text("does not answer")
    page.keyboard.type("sdsz")
    with serving("--port", client.base_url.port) as client:
        says(page, "answers again")
        expect(page.locator("#problem, #notice.error")).to_be_hidden()
        assert on_screen(page) == third
        assert steps(client) == [("same", *first), ("different", *second)]
        page.keyboard.press("z")
        says(page, "Undone")
        assert steps(client) == [("same", *first)]


def test_a_typed_answer_outlives_a_failed_save(server, open_tab):
    give(server, "faq.xlsx")
    page = open_tab(server, "view=conflicts")
    button(page, "Merge with a new answer").click()
    page.get_by_label("Its answer").fill("新的答案")
    page.route("**/history", lambda route: route.abort(), times=1)
    merge = page.get_by_role("button", name="Merge", exact=True)
    merge.click()
    says(page, "may not have been saved")
    merge.click()
    says(page, "Merged")
    found = server.post("query", json={"text": "会员费能开发票吗"}).json()["matches"][0]
    assert (found["entry"], found["answer"]) == ("怎么开发票", "新的答案")
