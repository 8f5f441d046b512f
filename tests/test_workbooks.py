"""All that is attached to a workbook's cells stays on the right rows."""

import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table
from PIL import Image

import dedup
from dedup import Entry
from dedup.files.references import RowMap, shifted
from tests.conftest import write
from tests.test_faq_jobs import sheet_rows
from tests.test_reading import workbook

A, B, C, D = "怎么申请退款", "怎么开发票", "几点闭馆", "保修期是多久"
HEADER = ["分类", "问题", "答案", "字数"]
# Rows 5 and 8 repeat row 4, and row 7 is empty.
QUESTIONS = {4: A, 5: A, 6: B, 8: A, 9: C, 10: D}


def picture():
    Image.new("RGB", (4, 4)).save(data := io.BytesIO(), "png")
    return data


def by_xlsxwriter(name="faq.xlsx"):
    with xlsxwriter.Workbook(name) as book:
        sheet, other = book.add_worksheet("问 答"), book.add_worksheet("统计")
        sheet.merge_range("A1:D1", "导入模板")
        sheet.write_row("A3", HEADER)
        sheet.merge_range("A4:A8", "售后")
        for row, question in QUESTIONS.items():
            sheet.write(f"B{row}", question, book.add_format({"bold": row == 9}))
            sheet.write(f"C{row}", "见官网")
            sheet.write_formula(f"D{row}", f"=LEN(B{row})", None, len(question))
        sheet.write_column("A9", ["场馆", "保修"])
        sheet.write_array_formula("D12", "{=SUM(LEN(B4:B10))}", None, 33)
        sheet.set_column("B:B", 41)
        sheet.set_row(8, 33)
        sheet.set_row(9, None, None, {"hidden": True})
        for row in (5, 9):
            sheet.write_comment(f"B{row}", f"批注{row}")
            sheet.write_url(f"C{row}", f"https://example.com/{row}", None, "见官网")
        sheet.data_validation("A9:A10", {"validate": "list", "source": ["场馆", "保修"]})
        sheet.conditional_format("B5:B10", {"type": "formula", "criteria": "=$D5>5"})
        sheet.autofilter("A3:D10")
        sheet.insert_image("F9", "p.png", {"image_data": picture()})
        book.define_name("问题们", "='问 答'!$B$4:$B$10")
        other.write_column("A1", ["=COUNTA('问 答'!B4:B10)", "='问 答'!B9", '="B9"&A2'])
        other.hide()
    return name


def by_openpyxl(name="faq.xlsx"):
    book = openpyxl.Workbook()
    sheet, other = book.active, book.create_sheet("统计")
    sheet.title, sheet["A1"], sheet["A4"], sheet["A9"] = "问 答", "导入模板", "售后", "场馆"
    sheet["A10"], other.sheet_state = "保修", "hidden"
    for column, title in zip("ABCD", HEADER, strict=True):
        sheet[f"{column}3"] = title
    for row, question in QUESTIONS.items():
        sheet[f"B{row}"], sheet[f"C{row}"], sheet[f"D{row}"] = question, "见官网", f"=LEN(B{row})"
    sheet["D12"] = openpyxl.worksheet.formula.ArrayFormula("D12", "=SUM(LEN(B4:B10))")
    sheet.merge_cells("A1:D1")
    sheet.merge_cells("A4:A8")
    sheet["B9"].font, sheet.column_dimensions["B"].width = Font(bold=True), 41
    sheet.row_dimensions[9].height, sheet.row_dimensions[10].hidden = 33, True
    for row in (5, 9):
        sheet[f"B{row}"].comment = Comment(f"批注{row}", "小王")
        sheet[f"C{row}"].hyperlink = f"https://example.com/{row}"
    sheet.add_data_validation(DataValidation("list", '"场馆,保修"', sqref="A9:A10"))
    sheet.conditional_formatting.add("B5:B10", FormulaRule(["$D5>5"]))
    sheet.auto_filter.ref = "A3:D10"
    sheet.add_image(openpyxl.drawing.image.Image(picture()), "F9")
    book.defined_names["问题们"] = DefinedName("问题们", attr_text="'问 答'!$B$4:$B$10")
    for formula in ("=COUNTA('问 答'!B4:B10)", "='问 答'!B9", '="B9"&A2'):
        other.append([formula])
    book.save(name)
    return name


def attached(sheet, kind):
    return {cell.coordinate: it for row in sheet for cell in row if (it := getattr(cell, kind))}


@pytest.mark.parametrize("make", [by_xlsxwriter, by_openpyxl])
def test_everything_follows_its_row(make):
    assert dedup.clean(make(), "out.xlsx", keep="first").removed == 2
    book = openpyxl.load_workbook("out.xlsx")
    sheet, other = book.worksheets
    assert [cell.value for cell in sheet["B"][2:8]] == ["问题", A, B, None, C, D]
    assert [sheet[f"D{n}"].value for n in (4, 5, 7, 8)] == [f"=LEN(B{n})" for n in (4, 5, 7, 8)]
    assert (sheet["D10"].value.ref[:3], sheet["D10"].value.text) == ("D10", "=SUM(LEN(B4:B8))")
    assert set(map(str, sheet.merged_cells.ranges)) == {"A1:D1", "A4:A6"}
    assert [cell.row for cell in sheet["B"] if cell.font.b] == [7]
    assert int(sheet.column_dimensions["B"].width) == 41
    assert sheet.row_dimensions[7].height == 33
    assert [n for n, row in sheet.row_dimensions.items() if row.hidden] == [8]
    assert {at: note.text for at, note in attached(sheet, "comment").items()} == {"B7": "批注9"}
    links = {at: link.target for at, link in attached(sheet, "hyperlink").items()}
    assert links == {"C7": "https://example.com/9"}
    assert [str(rule.sqref) for rule in sheet.data_validations.dataValidation] == ["A7:A8"]
    (rule,) = sheet.conditional_formatting
    assert (str(rule.sqref), rule.rules[0].formula) == ("B5:B8", ["$D5>5"])
    assert sheet.auto_filter.ref == "A3:D8"
    assert [image.anchor._from.row for image in sheet._images] == [6]
    assert book.defined_names["问题们"].attr_text == "'问 答'!$B$4:$B$8"
    assert [c.value for c in other["A"]] == ["=COUNTA('问 答'!B4:B8)", "='问 答'!B7", '="B9"&A2']
    assert other.sheet_state == "hidden"
    assert sheet_rows("out.removed.xlsx", "问 答")[1][-1] == "批注5\nhttps://example.com/5"


@pytest.mark.parametrize("need", ["picture", "formula", "name", "array"])
def test_a_row_that_something_else_needs_stays(need):
    with xlsxwriter.Workbook("faq.xlsx") as book:
        sheet = book.add_worksheet("库")
        sheet.write_column("A1", ["问题", A, A, B])
        if need == "picture":
            sheet.insert_image("C3", "p.png", {"image_data": picture()})
        elif need == "formula":
            sheet.write_formula("B4", "=LEN(A3)")
        elif need == "name":
            book.define_name("首问", "=库!$A$3")
        else:
            sheet.write("B1", "字数")
            sheet.write_array_formula("B3:B4", "{=LEN(A3:A4)}")
    done = dedup.clean("faq.xlsx", "out.xlsx", keep="first")
    assert (done.removed, done.conflicts) == (0, 1)


def test_a_picture_goes_with_an_entry_that_the_user_deleted(index, caplog):
    index.index_files(file := by_xlsxwriter())
    index.review().history.move(C, Entry(C, "见官网"), None)
    dedup.merge(file, "out.xlsx", db="dedup.db")
    assert openpyxl.load_workbook("out.xlsx").active._images == []
    assert "row 9 went as decided" in caplog.text


def test_totals_and_notes_under_the_table_belong_to_no_row():
    rows = [["问题", "答案", "次数"], [A, "甲", 1], [B, "乙", 1], [A, "甲", 2], [None, None, 4]]
    dedup.clean(workbook(库=[*rows, [], [None, "制表：小王"]]), "out.xlsx", keep="first")
    assert sheet_rows("out.xlsx", "库")[3:] == [rows[4], [None] * 3, [None, "制表：小王", None]]


def test_a_shared_formula_outlives_the_row_that_held_it():
    rows = [[B, "=1"], [A, "=2"], [A, "=3"], [C, "=4"], [D, "=5"]]
    shared = {b"<f>3</f>": b'<f t="shared" si="0" ref="B4:B6">LEN(A4)+$C$1</f>'}
    shared |= {f"<f>{n}</f>".encode(): b'<f t="shared" si="0"/>' for n in (4, 5)}
    with (
        zipfile.ZipFile(workbook("old.xlsx", 库=[["问题", "字数"], *rows])) as old,
        zipfile.ZipFile("faq.xlsx", "w") as new,
    ):
        for name in old.namelist():
            content = old.read(name)
            for formula in shared.items():
                content = content.replace(*formula)
            new.writestr(name, content)
    dedup.clean("faq.xlsx", "out.xlsx", keep="first")
    assert sheet_rows("out.xlsx", "库")[3:] == [[C, "=LEN(A4)+$C$1"], [D, "=LEN(A5)+$C$1"]]


def test_a_table_and_its_filter_take_in_new_rows_and_columns(index):
    book = openpyxl.load_workbook(workbook(库=[["问题", "答案"], [A, "甲"], [B, "乙"]]))
    book.active.add_table(Table(displayName="表1", ref="A1:B3"))
    book.save("faq.xlsx")
    index.index_files("faq.xlsx")
    index.review().history.start(C, "九点")
    dedup.merge("faq.xlsx", "out.xlsx", add=write("log.txt", "如何开发票"), db="dedup.db")
    sheet = openpyxl.load_workbook("out.xlsx").active
    (table,) = sheet.tables.values()
    assert (table.ref, table.autoFilter.ref) == ("A1:C4", "A1:C4")
    assert table.column_names == [cell.value for cell in sheet[1]] == ["问题", "答案", "相似问"]
    quickly_read = openpyxl.load_workbook("out.xlsx", read_only=True)
    assert list(quickly_read.active.values)[2:] == [(B, "乙", "如何开发票"), (C, "九点", None)]
    quickly_read.close()


def test_a_new_row_joins_the_merged_cells_and_formulas_of_its_entry():
    rows = [
        ["标准问", "相似问", "答案", "序号"],
        [A, "钱能退吗", "甲", "=COUNTA(B$2:B2)"],
        [None, "退款流程", None, "=COUNTA(B$2:B3)"],
        [B, "发票在哪里", "乙", "=COUNTA(B$2:B4)"],
    ]
    file = workbook(库=rows, merge=["A2:A3", "C2:C3"])
    dedup.merge(file, "out.xlsx", add=write("log.txt", "如何申请退款"))
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert set(map(str, sheet.merged_cells.ranges)) == {"A2:A4", "C2:C4"}
    assert [cell.value for cell in sheet["D"][1:]] == [f"=COUNTA(B$2:B{n})" for n in range(2, 6)]
    assert sheet["B4"].value == "如何申请退款"


def test_an_answer_that_entries_share_in_a_merged_cell_changes_for_one(index):
    rows = [["问题", "答案"], [A, "甲"], [B, None], [C, None], [D, "乙"]]
    index.index_files(file := workbook(库=rows, merge=["B2:B4"]))
    index.review().history.merge(Entry(D, "乙"), Entry(B, "甲"), "乙")
    dedup.merge(file, "out.xlsx", db="dedup.db")
    assert sheet_rows("out.xlsx", "库")[1:] == [[A, "甲", None], [B, "乙", D], [C, "甲", None]]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUM(A2:A9)+$B$5", "SUM(A2:A8)+$B$4"),
        ("SUM(4:5,A:A,A2:A1048576)", "SUM(3:4,A:A,A2:A1048576)"),
        ("A3", "#REF!"),
        ("LOG10(A5)+表1[[#This Row],[A5]]", "LOG10(A4)+表1[[#This Row],[A5]]"),
        ("别的!A5+库!A5+[1]库!A5", "别的!A5+库!A4+[1]库!A5"),
    ],
)
def test_references_follow_their_cells(formula, expected):
    assert shifted(formula, "库", {"库": RowMap([3], {})}) == expected
