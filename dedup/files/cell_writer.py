"""New phrasings and answers as cells, in the form that their column has: text, or a list."""

import json
from collections import Counter
from functools import cached_property
from typing import Any

from dedup.files import column_names
from dedup.files.cells import answer_text, parsed
from dedup.files.questions import LINE_BREAKS, USUAL_SEPARATORS, QuestionSheet


class CellWriter:
    def __init__(self, sheet: QuestionSheet, holds_lists: bool) -> None:
        """`holds_lists` says whether the output's format has lists, for a column that is new."""
        self._sheet, self._table, self._holds_lists = sheet, sheet.table, holds_lists
        columns = [*sheet.columns.questions, sheet.columns.answer]
        self._lists = {column: cells for column in columns if (cells := self._lists_in(column))}
        self._separators = {i: self._separator_in(i) for i in sheet.columns.questions}

    def _lists_in(self, column: int | None) -> list[Any]:
        cells = (row.value(column) for row in self._table.rows)
        return [cell for cell in cells if isinstance(parsed(cell), list)]

    def _separator_in(self, column: int) -> str | None:
        """The one that its cells use most, or else the one that its header or the user names."""
        if (pattern := self._sheet.separators[column]) is None:
            return None
        cells = self._table.cells(column)
        used = Counter(found[0] for cell in cells if (found := pattern.search(cell.strip())))
        named = self._given or column_names.stated_separator(self._table.label(column))
        return max(used, key=used.__getitem__, default=named)

    @cached_property
    def _given(self) -> str | None:
        first = next(iter(self._table.layout.split), None)
        return "\n" if first in LINE_BREAKS else first

    def holds_several(self, column: int) -> bool:
        """Whether the file shows that the column's cells do."""
        return column in self._lists or self._separators.get(column) is not None

    def phrasings(self, column: int, texts: list[str], old: Any = None) -> Any:
        is_new = column >= self._table.width
        if column in self._lists:
            return self._as_list(column, texts, parsed(old))
        if is_new and self._holds_lists:
            return texts
        usual = "##" if self._table.grid.delimiter == "\t" else "\n"
        separator = self._separators.get(column) or self._given or usual
        # A phrasing that contains a separator would be read as two.
        pattern = USUAL_SEPARATORS if is_new else self._sheet.separators[column]
        return separator.join(pattern.sub(" ", t) if pattern else t for t in texts) or None

    def answer(self, text: str | None) -> Any:
        """As the cell that it comes from has it."""
        column = self._sheet.columns.answer
        if text is None or text in self._answers:
            return text and self._answers[text]
        return self._as_list(column, [text], None) if column in self._lists else text

    @cached_property
    def _answers(self) -> dict[str, Any]:
        values = (row.value(self._sheet.columns.answer) for row in self._table.rows)
        return {answer_text(value).strip(): value for value in values}

    def _as_list(self, column: int | None, texts: list[str], old: Any) -> Any:
        """With items of the kind that the column has: strings, or objects around them."""
        items = old if isinstance(old, list) else []
        written = {answer_text(item).strip(): item for item in items}
        model = next((own[0] for cell in self._lists[column] if (own := parsed(cell))), "")
        items = [written.get(text) or _item_like(model, text) for text in texts]
        is_text = isinstance(self._lists[column][0], str)
        return json.dumps(items, ensure_ascii=False) if is_text else items


def _item_like(model: Any, text: str) -> Any:
    """Without the model's id, which belongs to that item alone."""
    if not isinstance(model, dict):
        return text
    fields = {key: value for key, value in model.items() if not column_names.is_bookkeeping(key)}
    return {key: text if value == answer_text(model) else value for key, value in fields.items()}
