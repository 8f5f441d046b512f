"""Edits the XML of one worksheet, and of the notes and drawings on it, in one pass over each."""

import copy
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from lxml import etree
from xlsxwriter.utility import xl_col_to_name

from dedup.errors import InputError
from dedup.files.excel import CELL_LENGTH
from dedup.files.references import RowMap, copied, height, position
from dedup.files.table import Cells, Edits, as_text

Element: TypeAlias = Any

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_GROWING = ("dataValidation", "conditionalFormatting", "autoFilter", "table", "dimension")
_MAY_BE_EMPTY = ("commentList", "sheetView", "autoFilter", "xml")


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def numbered_rows(sheet: Element) -> Iterator[tuple[int, Element]]:
    """The format lets a row or a cell leave out its address, so this fills them in."""
    number = 0
    for row in list(sheet.iterfind("{*}sheetData/{*}row")):
        row.set("r", str(number := int(row.get("r") or number + 1)))
        before = None
        for cell in row.iterchildren("{*}c"):
            if cell.get("r") is None:
                cell.set("r", _address(number, position(before)[1] + 1 if before else 0))
            before = cell.get("r")
        yield number, row


def unshare_formulas(sheet: Element) -> None:
    """Gives each cell its own formula: a shared one would not hold once its rows have shifted."""
    shared = [formula for formula in sheet.iter("{*}f") if formula.get("t") == "shared"]
    masters = {f.get("si"): (f.text, position(f.getparent().get("r"))) for f in shared if f.text}
    for formula in shared:
        text, (top, left) = masters[formula.get("si")]
        row, column = position(formula.getparent().get("r"))
        formula.text = copied(text, row - top, column - left)
        for attribute in ("t", "si", "ref"):
            formula.attrib.pop(attribute, None)


def rebase_rules(sheet: Element, rows: RowMap) -> None:
    """A rule's formulas are written for its first cell. If that goes, they are for the next."""
    for rule in sheet.iter("{*}dataValidation", "{*}conditionalFormatting"):
        areas = (rule.get("sqref") or rule.findtext("{*}sqref") or "").split()
        if left := [area for area in areas if rows.area(area)]:
            (top, first_column), (row, column) = position(areas[0]), position(left[0])
            while row in rows.removed:
                row += 1
            for formula in rule.iter("{*}f", "{*}formula", "{*}formula1", "{*}formula2"):
                formula.text = formula.text and copied(
                    formula.text, row - top, column - first_column
                )


def edit_rows(sheet: Element, edits: Edits, rows: RowMap) -> None:
    for old, row in numbered_rows(sheet):
        _set_cells(row, edits.changed.get(old, {}))
        if (new := rows.row(old)) != old:
            _renumber(row, new)
        added = enumerate(edits.inserted.get(old, ()), 0 if old in rows.removed else 1)
        for offset, cells in reversed(list(added)):
            row.addnext(_row_like(row, offset, cells))
        if old in rows.removed:
            row.clear()  # or lxml would move all its cells to a document of their own
            row.getparent().remove(row)
    if edits.new_header:
        data = sheet.find("{*}sheetData")
        data.insert(
            0, header := data.makeelement(data.tag.removesuffix("sheetData") + "row", r="1")
        )
        _set_cells(header, dict(enumerate(edits.new_header)))


def _renumber(row: Element, number: int) -> None:
    row.set("r", digits := str(number))
    for cell in row.iterchildren("{*}c"):
        cell.set("r", cell.get("r").rstrip("0123456789") + digits)


def _row_like(model: Element, offset: int, cells: Cells) -> Element:
    """With the styles and formulas of the row above, and none of its values."""
    row = copy.deepcopy(model)
    for attribute in ("hidden", "collapsed"):
        row.attrib.pop(attribute, None)
    _renumber(row, int(model.get("r")) + offset)
    for cell in row.iterchildren("{*}c"):
        formula = cell.find("{*}f")
        _set_value(cell, None)
        if formula is not None and formula.text and formula.get("t") is None:
            formula.text = copied(formula.text, offset)
            cell.append(formula)
    _set_cells(row, cells)
    return row


def _set_cells(row: Element, values: Cells) -> None:
    for column, value in sorted(values.items()):
        cells = {position(cell.get("r"))[1]: cell for cell in row.iterchildren("{*}c")}
        if column not in cells:
            before = [cell for place, cell in cells.items() if place < column]
            cell = row.makeelement(
                row.tag.removesuffix("row") + "c", r=_address(row.get("r"), column)
            )
            # A new column looks like the one to its left.
            if len(before) == len(cells) > 0 and before[-1].get("s"):
                cell.set("s", before[-1].get("s"))
            row.insert(len(before), cells.setdefault(column, cell))
            row.attrib.pop("spans", None)
        _set_value(cells[column], value)


def _set_value(cell: Element, value: Any) -> None:
    kept = {name: cell.get(name) for name in ("r", "s") if cell.get(name)}
    cell.clear()
    cell.attrib.update(kept)
    namespace = cell.tag.removesuffix("c")
    if type(value) in (int, float, bool):
        cell.set("t", "b" if isinstance(value, bool) else "n")
        etree.SubElement(cell, f"{namespace}v").text = str(+value)
    elif len(text := as_text(value)) > CELL_LENGTH:
        raise InputError(f"Excel holds {CELL_LENGTH:,} characters in a cell. Write a .csv file.")
    elif text:
        cell.set("t", "inlineStr")
        string = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
        string.set(_XML_SPACE, "preserve")
        string.text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _address(row: int | str, column: int) -> str:
    return f"{xl_col_to_name(column)}{row}"


def move_ranges(root: Element, edits: Edits, rows: RowMap) -> list[Element]:
    """Whatever is attached to cells follows them. Returns the elements that went with theirs."""
    dropped = []
    for element in root.xpath("//@ref/.. | //@sqref/..") + root.findall(".//{*}sqref"):
        attribute = next((name for name in ("ref", "sqref") if element.get(name)), None)
        owner = element if attribute else element.getparent()
        if name_of(owner) == "selection":  # the cursor, which has to agree with `activeCell`
            continue
        old = (element.get(attribute) if attribute else element.text or "").split()
        if not (new := _moved(owner, old, edits, rows)):
            dropped.append(owner)
        elif attribute:
            element.set(attribute, new)
        else:
            element.text = new
    for line in root.iterfind("{*}rowBreaks/{*}brk"):
        line.set("id", str(rows.row(int(line.get("id", 0)) + 1) - 1))
    for element in dropped:
        _drop(element)
    return dropped


def _moved(owner: Element, areas: list[str], edits: Edits, rows: RowMap) -> str | None:
    kind = name_of(owner)
    if kind == "mergeCell":
        return _moved_merge(areas[0], edits, rows)
    new = " ".join(filter(None, (rows.area(area, kind in _GROWING) for area in areas)))
    is_of_table = name_of(owner.getroottree().getroot()) == "table" and kind in _GROWING
    return _with_a_row(new or areas[0]) if is_of_table and height(new or "1") == 1 else new


def _moved_merge(area: str, edits: Edits, rows: RowMap) -> str | None:
    """None where one cell is left, or where its rows now have values of their own."""
    top, column = position(area)
    staying = [row for row in range(top, top + height(area)) if row not in rows.removed]
    if any(column in edits.changed.get(row, ()) for row in staying[1:]):
        return None
    added = edits.inserted.get(top + height(area) - 1, [])
    # It takes in the rows that are inserted under it, if they leave its column to it.
    grows = height(area) > 1 and not any(column in cells for cells in added)
    new = rows.area(area, grows) if staying else None
    return new if new and len(set(new.split(":"))) > 1 else None


def widen_ranges(root: Element, width: int, names: list[str]) -> None:
    """A filter or a table takes in the columns added beside it, so that sorting moves them too."""
    for element in root.iter("{*}dimension", "{*}autoFilter", "{*}table"):
        first, _, last = element.get("ref", "A1").partition(":")
        row, column = position(last or first)
        if column == width - 1:
            element.set("ref", f"{first}:{_address(row, column + len(names))}")
            for listing in element.iterfind("{*}tableColumns"):
                _add_table_columns(listing, names)


def _add_table_columns(listing: Element, names: list[str]) -> None:
    for id, name in enumerate(names, 1 + max(int(column.get("id")) for column in listing)):
        etree.SubElement(listing, listing[0].tag, id=str(id), name=name)
    listing.set("count", str(len(listing)))


def _with_a_row(header: str) -> str:
    """Excel refuses a table that is only a header."""
    first, _, last = header.partition(":")
    return f"{first}:{copied(last or first, 1)}"


def _drop(element: Element) -> None:
    """With any list that it leaves empty, which Excel would take for damage."""
    parent = element.getparent()
    if parent is None:
        return
    parent.remove(element)
    if parent.get("count"):
        parent.set("count", str(len(parent)))
    if not len(parent) and name_of(parent) not in _MAY_BE_EMPTY:
        _drop(parent)


def move_drawings(root: Element, rows: RowMap) -> None:
    """Pictures, charts, and the boxes of notes. They count rows from 0."""
    for start in list(root.iter("{*}from")):
        anchor, top = start.getparent(), int(start.findtext("{*}row"))
        for corner in anchor.iterfind("*/{*}row"):
            corner.text = str(int(corner.text) + rows.row(top + 1) - 1 - top)
        # A picture goes with its row, or it would seem to belong to the next.
        if top + 1 in rows.removed and anchor.find("{*}pic") is not None:
            anchor.getparent().remove(anchor)
    _move_note_boxes(root, rows)


def _move_note_boxes(root: Element, rows: RowMap) -> None:
    for box in list(root.iter("{*}ClientData")):
        cell, anchor = box.find("{*}Row"), box.find("{*}Anchor")
        corners = [] if anchor is None else [int(number) for number in anchor.text.split(",")]
        old = 1 + (int(cell.text) if cell is not None else corners[2] if corners else 0)
        if cell is not None and old in rows.removed:
            root.remove(box.getparent())
        elif cell is not None:
            cell.text = str(rows.row(old) - 1)
        if anchor is not None:
            moved = (n + (rows.row(old) - old) * (i in (2, 6)) for i, n in enumerate(corners))
            anchor.text = ", ".join(str(max(0, number)) for number in moved)
