"""What a user can say about a file. Whatever is left out is worked out from the file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

from dedup.errors import InputError

_LISTS = ("columns", "sheets", "split", "match_columns", "ignore_columns")


@dataclass(frozen=True)
class Layout:
    """A column is given by its name, its number from 1, or its letter. "" means no column."""

    columns: Sequence[str] = ()
    id_column: str | None = None
    entry_column: str | None = None
    answer_column: str | None = None
    sheets: Sequence[str] = ()
    split: Sequence[str] = ()
    encoding: str | None = None
    header: bool | None = None
    scope_column: str | None = None
    count_column: str | None = None
    match_columns: Sequence[str] = ()
    ignore_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _LISTS:
                several = isinstance(value, Iterable) and not isinstance(value, str)
                given = value if several else [] if value is None else [value]
                object.__setattr__(self, name, tuple(_as_name(each, name) for each in given))
            elif name != "header" and value is not None:
                object.__setattr__(self, name, _as_name(value, name))
        if "" in self.split:
            raise InputError(
                "`Layout.split` needs the text that parts two phrasings, such as '##'."
            )

    @property
    def named_columns(self) -> list[str]:
        roles = self.id_column, self.entry_column, self.answer_column, self.scope_column
        others = *self.match_columns, *self.ignore_columns, self.count_column
        return [column for column in (*self.columns, *roles, *others) if column]

    def over(self, earlier: "Layout") -> "Layout":
        """With what this one leaves out taken from an earlier one."""
        given = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        return replace(earlier, **{name: getattr(self, name) for name in given})


def _as_name(value: object, field: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f"`Layout.{field}` takes names or numbers, not {value!r}.")
    return str(value)


AUTOMATIC = Layout()
