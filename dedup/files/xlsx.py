"""Edits an xlsx file in place of rebuilding it: each part that no edit concerns keeps its bytes.

The libraries that delete rows either take quadratic time, or leave notes and formulas behind.
"""

import io
import logging
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from dedup.errors import InputError
from dedup.files import worksheet
from dedup.files.references import BROKEN, RowMap, height, position, shifted, single_rows
from dedup.files.table import Edits, Table
from dedup.files.worksheet import Element

log = logging.getLogger("dedup")

Place = tuple[str, int]  # a sheet and a row

_FORMULAS = [
    f"{{*}}{name}"
    for name in "f formula formula1 formula2 definedName calculatedColumnFormula".split()
]
_HAS_FORMULAS = re.compile(rb"[<:](f|formula\d?|hyperlink|calculatedColumnFormula)[ >]")
_ON_CELLS = ("comments", "threadedComment", "table")
_DRAWINGS = ("drawing", "vmlDrawing")


def is_xlsx(data: bytes) -> bool:
    """Not xls, xlsb or ods, which can be read but not edited."""
    with suppress(zipfile.BadZipFile, KeyError, StopIteration, etree.LxmlError):
        return bool(Workbook(data).sheets)
    return False


class Workbook:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._trees: dict[str, Element] = {}
        self._main = next(self._related("", "officeDocument"))[1]
        parts = dict(self._related(self._main, "worksheet"))
        self.sheets = {
            sheet.get("name"): parts[id]
            for sheet in self._tree(self._main).iter("{*}sheet")
            if (id := _relation_id(sheet)) in parts
        }
        self._names = {name.casefold(): name for name in self.sheets}

    def notes_and_links(self) -> dict[Place, list[str]]:
        found = defaultdict(list)
        for sheet, part in self.sheets.items():
            for _, notes in self._related(part, "comments"):
                for note in self._tree(notes).iter("{*}comment"):
                    text = "".join(run.text or "" for run in note.iter("{*}t"))
                    found[sheet, position(note.get("ref"))[0]].append(text)
            targets = dict(self._related(part, "hyperlink"))
            for link in self._tree(part).iter("{*}hyperlink") if self._has_formulas(part) else ():
                target = targets.get(_relation_id(link)) or link.get("location", "")
                found[sheet, position(link.get("ref"))[0]].append(target)
        return found

    def pinned_rows(self) -> set[Place]:
        """Those that hold a picture, or that a name or a formula in another row needs."""
        pinned = set()
        for name in self._tree(self._main).iter("{*}definedName"):
            pinned |= self._needed_by(name, "")
        for sheet, part in self.sheets.items():
            for _, drawing in self._related(part, "drawing"):
                for picture in self._tree(drawing).iterfind("*/{*}pic/../{*}from/{*}row"):
                    pinned.add((sheet, int(picture.text) + 1))
            for row, formula in self._cell_formulas(part):
                pinned |= self._needed_by(formula, sheet) - {(sheet, row)}
                if height(formula.get("ref", "A1")) > 1:  # an array's formula is in its first row
                    pinned.add((sheet, row))
        return pinned

    def _needed_by(self, formula: Element, sheet: str) -> set[Place]:
        needed = single_rows(formula.text or "", sheet.casefold())
        return {(self._names.get(name, ""), row) for name, row in needed}

    def save(self, edited: Sequence[tuple[Table, Edits]], path: Path) -> None:
        by_sheet = {table.grid.sheet or "": (table, own) for table, own in edited if own != Edits()}
        maps = {sheet.casefold(): _row_map(own) for sheet, (_, own) in by_sheet.items()}
        for sheet, part in self.sheets.items() if maps else ():
            gone = by_sheet[sheet][1].removed if sheet in by_sheet else set()
            self._follow_references(sheet, part, gone, maps)
            if sheet in by_sheet:
                self._edit_sheet(part, *by_sheet[sheet], maps)
        unwanted = self._edit_the_rest(maps) if maps else []
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in (name for name in self._archive.namelist() if name not in unwanted):
                if maps and name in self._trees:
                    content = etree.tostring(self._trees[name], encoding="UTF-8", standalone=True)
                else:
                    content = self._archive.read(name)
                copy.writestr(name, content)

    def _follow_references(
        self, sheet: str, part: str, gone: set[int], maps: dict[str, RowMap]
    ) -> None:
        if not self._has_formulas(part):
            return
        if rows := maps.get(sheet.casefold()):
            worksheet.rebase_rules(self._tree(part), rows)
        staying = [formula for row, formula in self._cell_formulas(part) if row not in gone]
        whole = [formula for formula in staying if BROKEN not in (formula.text or "")]
        _shift_formulas(self._tree(part), sheet.casefold(), maps)
        if broken := sum(BROKEN in (formula.text or "") for formula in whole):
            log.warning(f"Sheet {sheet}: {broken:,} formulas refer to rows that are gone.")

    def _edit_sheet(self, part: str, table: Table, edits: Edits, maps: dict[str, RowMap]) -> None:
        root, own = self._tree(part), (table.grid.sheet or "").casefold()
        dropped = worksheet.move_ranges(root, edits, rows := maps[own])
        worksheet.edit_rows(root, edits, rows)
        self._drop_links(part, {_relation_id(element) for element in dropped} - {""})
        attached = [self._tree(other) for _, other in self._related(part, *_ON_CELLS)]
        for tree in attached:
            worksheet.move_ranges(tree, edits, rows)
            _shift_formulas(tree, own, maps)
        for tree in [root, *attached] if edits.new_columns else ():
            worksheet.widen_ranges(tree, table.width - len(table.nested), edits.new_columns)
        for _, drawing in self._related(part, *_DRAWINGS):
            worksheet.move_drawings(self._tree(drawing), rows)

    def _drop_links(self, part: str, ids: set[str]) -> None:
        """Unless another cell shares the link."""
        ids -= {_relation_id(link) for link in self._tree(part).iter("{*}hyperlink")}
        for link in list(self._tree(_relations_of(part))) if ids else ():
            if link.get("Id") in ids:
                link.getparent().remove(link)

    def _edit_the_rest(self, maps: dict[str, RowMap]) -> list[str]:
        """Names, charts and pivot tables follow. Returns the parts to leave out."""
        for name in self._archive.namelist():
            if name == self._main or re.search(r"/charts/chart[^/]*\.xml$", name):
                _shift_formulas(self._tree(name), "", maps)
            elif re.search(r"/pivotCacheDefinition[^/]*\.xml$", name):
                for source in self._tree(name).iterfind(".//{*}worksheetSource[@ref]"):
                    source.set(
                        "ref", shifted(source.get("ref"), source.get("sheet", "").casefold(), maps)
                    )
        for settings in self._tree(self._main).iter("{*}calcPr"):
            settings.set("fullCalcOnLoad", "1")  # so that no total still counts a removed row
        # The order of calculation lists cells by address. Excel makes a new one.
        for listing in (_relations_of(self._main), "[Content_Types].xml"):
            for entry in list(self._tree(listing)):
                if "calcChain" in entry.get("Type", "") + entry.get("ContentType", ""):
                    entry.getparent().remove(entry)
        return [name for name in self._archive.namelist() if name.endswith("/calcChain.xml")]

    def _cell_formulas(self, part: str) -> list[tuple[int, Element]]:
        if not self._has_formulas(part):
            return []
        rows = list(worksheet.numbered_rows(self._tree(part)))
        worksheet.unshare_formulas(self._tree(part))
        return [(number, formula) for number, row in rows for formula in row.iter("{*}f")]

    def _has_formulas(self, part: str) -> bool:
        return _HAS_FORMULAS.search(self._archive.read(part)) is not None

    def _tree(self, part: str) -> Element:
        if part not in self._trees:
            # Excel's drawings of notes are not always well-formed.
            parser = etree.XMLParser(resolve_entities=False, recover=part.endswith(".vml"))
            self._trees[part] = etree.fromstring(self._archive.read(part), parser)
        return self._trees[part]

    def _related(self, part: str, *kinds: str) -> Iterator[tuple[str, str]]:
        """The id and the target of each relation of these kinds."""
        listing = _relations_of(part)
        for relation in self._tree(listing) if listing in self._archive.NameToInfo else ():
            if relation.get("Type", "").rpartition("/")[2] in kinds:
                target = relation.get("Target")
                if relation.get("TargetMode") != "External":
                    whole = posixpath.join("/", posixpath.dirname(part), unquote(target))
                    target = posixpath.normpath(whole).lstrip("/")
                yield relation.get("Id"), target


@contextmanager
def opened(data: bytes, file: str) -> Iterator[Workbook]:
    try:
        yield Workbook(data)
    except InputError:
        raise
    except (etree.LxmlError, zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"{file} has a damaged part ({error}). Open it in a spreadsheet, and save it again."
        ) from error


def _row_map(edits: Edits) -> RowMap:
    inserted = {row: len(new) for row, new in edits.inserted.items()}
    return RowMap(edits.removed, inserted | {0: int(bool(edits.new_header))})


def _shift_formulas(root: Element, own_sheet: str, maps: Mapping[str, RowMap]) -> None:
    for formula in root.iter(*_FORMULAS):
        formula.text = formula.text and shifted(formula.text, own_sheet, maps)
    for link in root.iterfind("{*}hyperlinks/*[@location]"):
        link.set("location", shifted(link.get("location"), own_sheet, maps))


def _relations_of(part: str) -> str:
    return posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")


def _relation_id(element: Element) -> str:
    return next((str(value) for key, value in element.items() if key.endswith("}id")), "")
