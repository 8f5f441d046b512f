"""What a user can say about a file. Whatever is left out is worked out from the file."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """A column is given by its name, its number from 1, or its letter."""

    columns: Sequence[str] = ()
    id_column: str | None = None
    entry_column: str | None = None
    answer_column: str | None = None
    sheets: Sequence[str] = ()
    split: Sequence[str] = ()
    encoding: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        for field in ("columns", "sheets", "split"):
            if isinstance(value := getattr(self, field), str):
                object.__setattr__(self, field, (value,))

    @property
    def named_columns(self) -> list[str]:
        others = self.id_column, self.entry_column, self.answer_column
        return [*self.columns, *(column for column in others if column is not None)]


AUTOMATIC = Layout()
