"""The page, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import dedup
from tests.conftest import EXAMPLES, missing
from tests.serving import TOKEN, serving

expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=alert(1)>怎么退款"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    with browser.new_context(locale="en-US") as context:
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
        assert errors == []
        assert all(re.match(r"(blob:)?http://127\.0\.0\.1:", url) for url in requests)


@pytest.fixture
def page(tab, index):
    index.index_files(shutil.copy(EXAMPLES / "corpus.txt", "."))
    with serving() as client:
        tab.goto(str(client.base_url))
        tab.server = client
        yield tab


def pair_on_screen(page):
    expect(page.locator(".side .text")).to_have_count(2)
    return page.locator(".side .text").all_inner_texts()


def press(page, key, left):
    page.keyboard.press(key)
    expect(page.get_by_text(f"{left} to review", exact=True)).to_be_visible()


def test_search_waits_for_the_input_method_and_shows_text_as_text(page, index):
    index.add([MARKUP])
    asked = []
    page.on(
        "request", lambda r: r.url.endswith("/query") and asked.append(r.post_data_json["text"])
    )
    box, method = page.get_by_role("searchbox"), page.context.new_cdp_session(page)
    box.focus()
    method.send(
        "Input.imeSetComposition", {"text": "zen me", "selectionStart": 6, "selectionEnd": 6}
    )
    page.wait_for_timeout(400)
    method.send("Input.insertText", {"text": "怎么改密码"})
    expect(page.get_by_text("Already asked")).to_be_visible()
    expect(page.locator(".row").first).to_contain_text("corpus.txt:")
    expect(page.locator("mark").first).to_be_visible()
    assert asked == ["怎么改密码"]
    box.fill(MARKUP + "呢")
    expect(page.locator(".row .text").first).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_review_with_keys_undo_and_reload(page, index):
    page.get_by_role("link", name="Review").click()
    first = pair_on_screen(page)
    left = int(page.get_by_text("to review").inner_text().split()[0])
    press(page, "s", left - 1)
    second = pair_on_screen(page)
    press(page, "d", left - 2)
    assert index.verdicts() == [dedup.Verdict(*first, "same"), dedup.Verdict(*second, "different")]
    press(page, "z", left - 1)
    assert (pair_on_screen(page), len(index.verdicts())) == (second, 1)
    press(page, "u", left - 2)
    page.reload()
    assert pair_on_screen(page) not in (first, second)
    page.keyboard.type("zz")
    expect(page.locator(".side .text")).to_have_text(first)
    assert index.verdicts() == []


def test_a_filtered_list_is_accepted_and_undone_at_once(page, index):
    page.get_by_role("link", name="Review").click()
    page.get_by_role("searchbox").fill("密码")
    page.get_by_label("Score from").fill("0.9")
    page.keyboard.press("Enter")
    page.once("dialog", lambda dialog: dialog.accept())
    expect(page.locator(".judging")).to_contain_text("密码")
    page.get_by_role("button", name="Accept all").click()
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    verdicts = index.verdicts()
    assert len(verdicts) > 1
    assert all("密码" in v.a + v.b and dedup.score(v.a, v.b) >= 0.9 for v in verdicts)
    page.locator("#notice").get_by_text("Undo").click()
    pair_on_screen(page)
    assert index.verdicts() == []


def test_groups_can_be_changed_and_downloaded(page, index):
    page.get_by_role("link", name="Groups").click()
    page.get_by_role("searchbox").fill("怎么修改密码")
    expect(page.locator("article")).to_have_count(1)
    page.locator("article .row", has_text="如何修改密码？").get_by_text("Keep this").click()
    expect(page.locator(".kept .text")).to_have_text("如何修改密码？")
    page.locator("article .row", has_text="密码怎么改").get_by_text("Take out").click()
    expect(page.locator("article")).not_to_contain_text("密码怎么改")
    assert index.verdicts() == [dedup.Verdict("如何修改密码？", "密码怎么改", "different")]
    with page.expect_download() as download:
        page.get_by_text("Download report").click()
    download.value.save_as(download.value.suggested_filename)
    expected = [r.text for g in index.find_duplicates() for r in (g.keep, *g.duplicates)]
    assert dedup.read_texts("groups.xlsx", dedup.Layout("text")) == expected


def test_the_slider_regroups_and_outlives_a_reload(page, index):
    page.get_by_role("link", name="Groups").click()
    expect(page.get_by_text("At the line")).to_be_visible()
    before = page.locator(".counts").inner_text()
    page.get_by_role("slider").fill("0.95")
    expect(page.locator(".counts")).not_to_have_text(before, use_inner_text=True)
    page.get_by_text("中文").click()
    expect(page.get_by_text(f"共 {len(index.find_duplicates(0.95))} 组")).to_be_visible()
    expect(page.get_by_role("slider")).to_have_value("0.95")


def test_conflicts_are_reviewed_the_same_way(page, index):
    page.get_by_role("link", name="Conflicts").click()
    expect(page.get_by_text("No two entries")).to_be_visible()
    index.remove(source="corpus.txt")
    index.index_files(EXAMPLES / "faq.xlsx")
    page.reload()
    expect(page.locator("article")).to_have_count(len(index.conflicts()))
    page.get_by_text("Review conflicts").click()
    pair = pair_on_screen(page)
    expect(page.locator(".side .entry")).to_have_count(2)
    page.keyboard.press("d")
    expect(page.locator(".side .text")).not_to_have_text(pair)
    assert index.verdicts() == [dedup.Verdict(*pair, "different")]


def test_it_asks_for_the_token_and_says_when_there_is_nothing_or_no_server(tab):
    with serving("--create", "--token", TOKEN) as client:
        tab.goto(str(client.base_url))
        tab.get_by_label("needs its token").fill(TOKEN)
        tab.keyboard.press("Enter")
        tab.get_by_role("searchbox").fill("怎么退款")
        expect(tab.get_by_text("The index is empty")).to_be_visible()
    tab.get_by_role("link", name="Groups").click()
    expect(tab.locator(".column").get_by_text("does not answer")).to_be_visible()
