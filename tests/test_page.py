"""The page, in Chromium: an FAQ keeper's job, and the views around it."""

# ruff: noqa: F401, F811
from pathlib import Path

import openpyxl
from playwright.sync_api import expect

from tests.browsing import (
    browser,
    button,
    downloaded,
    give,
    go,
    open_tab,
    says,
    server,
    shared_server,
    steps,
)
from tests.conftest import EXAMPLES, write
from tests.serving import TOKEN, serving, settled

MARKUP = "<img src=x onerror=alert(1)>怎么退款"
DROP = """(card, text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "日志.csv"));
    card.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def test_from_a_workbook_to_a_merged_one_in_chinese(server, open_tab):
    page = open_tab(server, locale="zh-CN")
    page.locator(".faq input[type=file]").set_input_files(EXAMPLES / "faq.xlsx")
    expect(page.get_by_text("12 个条目，33 种问法")).to_be_visible()
    expect(page.get_by_label("相似问", exact=True)).to_have_value("similar")
    page.locator(".log").evaluate(DROP, (EXAMPLES / "log.csv").read_text("utf-8"))
    expect(page.get_by_text("16 条提问")).to_be_visible()

    page.get_by_role("link", name="下一步").click()
    refund = page.locator("article", has_text="退货退款的流程是什么")
    expect(refund.locator(".answer mark").first).to_be_visible()
    clashing = refund.locator(".side").first.locator(".row .text")
    expect(clashing).to_contain_text(["怎么申请退款", "如何申请退款", "退款怎么申请"])
    button(refund.locator(".row", has_text="请问怎么申请退款"), "移到另一条").click()
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_be_focused()
    button(page, "合并并改写答案").click()
    page.get_by_label("合并后的答案").fill("会员费以外都能开。")
    page.get_by_role("button", name="合并", exact=True).click()

    page.get_by_role("link", name="下一步：日志").click()
    first = page.locator("article").first
    expect(first.locator("h3")).to_have_text("6 次怎么注销账号没有对应条目")
    button(first, "新建条目").click()
    first.get_by_role("textbox").fill("在设置里注销。")
    first.get_by_role("button", name="新建", exact=True).click()
    says(page, "已新建条目")
    postage = page.locator("article", has_text="满199元包邮吗")
    button(postage, "查找条目").click()
    button(postage.locator(".form .row", has_text="满99元包邮吗"), "加到这一条").click()
    says(page, "加到")
    button(page.locator("article", has_text="积分有什么用"), "忽略").click()
    expect(page.locator("article h3 .text")).to_have_text(["怎么联系人工客服", "优惠券怎么使用"])

    go(page, "下载")
    expect(page.locator(".totals b")).to_have_text(["12", "1", "1", "12", "1"])
    assert downloaded(page, "下载合并后的知识库") == "faq-合并后.xlsx"
    rows = {
        r[1]: r[2:] for sheet in openpyxl.load_workbook("faq-合并后.xlsx") for r in sheet.values
    }
    assert rows["怎么申请退款"][0].endswith("\n请问怎么申请退款")
    assert rows["退货退款的流程是什么"][0] == "退货要怎么操作"
    merged = "如何开具发票\n发票怎么开\n会员订单怎么开发票\n会员费能开发票吗"
    assert rows["怎么开发票"] == (merged, "会员费以外都能开。")
    assert "会员订单怎么开发票" not in rows
    assert rows["满99元包邮吗"][0] == "满199元包邮吗"
    assert rows["怎么注销账号"] == (None, "在设置里注销。")
    changes = openpyxl.load_workbook(downloaded(page, "下载改动清单")).active
    assert (changes["A1"].value, changes["B2"].value) == ("改动", "请问怎么申请退款")


def test_columns_are_chosen_and_corrected_in_the_pages_own_words(server, open_tab):
    page = open_tab(server, "view=conflicts")
    page.get_by_role("link", name="Go to Files").click()
    picker = page.locator(".faq input[type=file]")
    Path("large.csv").write_bytes(bytes((20 << 20) + 1))
    picker.set_input_files("large.csv")
    expect(page.locator(".warning")).to_contain_text("large.csv is over 20 MB")
    picker.set_input_files(write("broken.xlsx", "PK\x03\x04 no workbook"))
    expect(page.locator(".warning")).to_contain_text("could not be read")

    lines = "甲,乙,丙", "保修期多久,压缩机保修十年,冰箱", "保修期是多久,屏幕保修三年,电视"
    picker.set_input_files(write("odd.csv", *lines))
    expect(page.locator(".warning")).to_have_text(
        "Which column of odd.csv holds the questions? Choose it below."
    )
    page.get_by_label("甲").select_option("question")
    page.get_by_label("乙").select_option("answer")
    button(page, "Read it this way").click()
    expect(page.get_by_text("Entries: 2 · Phrasings: 2")).to_be_visible()
    assert settled(server, "conflicts")["total"] == 1

    page.reload()
    page.get_by_label("丙").select_option("scope")
    with page.expect_response("**/files/faq?*"):
        button(page, "Read it this way").click()
    assert settled(server, "conflicts")["total"] == 0
    button(page, "Remove").click()
    expect(page.locator(".drop")).to_have_count(2)
    assert server.get("status").json()["records"] == 0


def test_search_waits_for_the_input_method_and_shows_text_as_text(server, open_tab, corpus):
    give(server, "corpus.txt", [*corpus, MARKUP])
    page, asked = open_tab(server, "view=search"), []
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
    expect(page.locator("mark").first).to_be_visible()
    assert asked == ["怎么改密码"]
    page.get_by_role("slider").fill("1")
    expect(page.locator("output")).to_have_text("1.00")
    expect(page.get_by_text("Not asked yet")).to_be_visible()
    box.fill(MARKUP + "呢")
    expect(page.locator(".row .text").first).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_a_changed_group_keeps_its_place_and_the_report_follows_the_filter(server, open_tab):
    give(server, "corpus.txt")
    page = open_tab(server, "view=groups")
    first = page.locator("article").first
    expect(first).to_be_visible()
    kept, chosen, out, *rest = first.locator(".row .text").all_inner_texts()
    for text in (out, *rest):
        button(first.locator(".row", has=page.get_by_text(text, exact=True)), "Take out").click()
        says(page, f"“{text}” as different")
    button(first, "Keep this").click()
    expect(first.locator(".row .text")).to_have_text([chosen, kept])
    expect(first).to_be_focused()
    button(page.locator("#notice"), "Undo").click()
    says(page, "Undone: Chose")
    assert steps(server) == [("different", kept, text) for text in (out, *rest)]

    page.get_by_role("searchbox").fill(chosen)
    expect(page.locator("article")).to_have_count(1)
    cells = {
        cell
        for sheet in openpyxl.load_workbook(downloaded(page, "Download report"))
        for row in sheet.values
        for cell in row
    }
    assert cells & set((EXAMPLES / "corpus.txt").read_text("utf-8").splitlines()) == {kept, chosen}


def test_an_action_says_when_it_changed_another_group(server, open_tab):
    give(server, "few.txt", ["怎么申请退款", "怎么申请退款", "如何申请退款", "请问怎么申请退款"])
    page = open_tab(server, "view=groups")
    button(page.locator(".row", has_text="如何申请退款"), "Take out").click()
    says(page, "as different")
    expect(page.locator("article").first).not_to_contain_text("如何申请退款")
    button(page.locator(".row", has_text="请问怎么申请退款"), "Take out").click()
    says(page, "It is now in the group of")


def test_back_reload_and_the_language_keep_the_filter_page_and_threshold(server, open_tab, many):
    give(server, "many.txt", many[:200] * 2)
    page = open_tab(server, "view=groups")
    page.get_by_role("slider").fill("0.95")
    page.get_by_role("searchbox").fill("么")
    total = settled(server, "groups", threshold=0.95, contains="么")["total"]
    expect(page.get_by_text(f"Groups: {total}")).to_be_visible()
    button(page, "Next").click()
    go(page, "History")
    page.go_back()
    page.reload()
    button(page, "中文").click()
    expect(page.get_by_text(f"共 {total} 组")).to_be_visible()
    expect(page.get_by_role("slider")).to_have_value("0.95")
    expect(page.get_by_role("searchbox")).to_have_value("么")
    expect(page.get_by_label("页码")).to_have_value("2")


def test_a_phone_shows_rows_and_buttons_and_no_raw_numbers(server, open_tab):
    give(server, f"{'a-long-name-' * 5}.txt", ["怎么申请退款", "如何申请退款"])
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    page = open_tab(server, "view=groups&threshold=0.8&page=-3&least=90", **phone)
    expect(page.locator("article h3 small")).to_have_text("100% of all")
    expect(page.get_by_role("slider")).to_be_in_viewport(ratio=1)
    place = page.locator(".place").last
    expect(place).to_contain_text("row 2")
    assert place.evaluate("place => place.scrollWidth <= place.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert all(b.bounding_box()["height"] >= 44 for b in page.get_by_role("button").all())
    page.goto(f"{server.base_url}#view=review&least=90&threshold=7")
    expect(page.get_by_text("Nothing matches the filter")).to_be_visible()


def test_teaching_too_small_an_faq_says_why_in_chinese(server, open_tab):
    give(server, "faq.csv", ["标准问,相似问,答案", "怎么申请退款,退款入口在哪,在订单页申请。"])
    page = open_tab(server, "view=teach", locale="zh-CN")
    if not server.get("teaching").json()["available"]:
        expect(page.get_by_text("需要另外安装")).to_be_visible()
        return
    button(page, "开始训练").click()
    expect(page.locator(".warning")).to_contain_text("没有完成训练。")
    expect(page.locator(".warning")).not_to_contain_text("Training")
    assert steps(server) == []


def test_a_wrong_token_says_so_and_an_empty_index_how_to_begin(open_tab):
    with serving("--token", TOKEN) as client:
        page = open_tab(client, "view=groups")
        page.get_by_label("needs its token").fill("not-the-token")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That token is wrong")).to_be_visible()
        page.get_by_label("needs its token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Begin by dropping in your FAQ")).to_be_visible()
        expect(page.locator("#problem")).to_be_hidden()
