"""Records and undoes a user's decisions."""

from collections.abc import Iterable, Sequence

from dedup.errors import InputError
from dedup.results import Verdict
from dedup.text import accept
from dedup.verdicts import Verdicts
from dedup_indexer.writer import Writer


def set_verdicts(writer: Writer, known: Verdicts, verdicts: Iterable[Verdict]) -> None:
    latest = {}
    for each in verdicts:
        normals = _accept(each.a, each.b)
        if each.verdict not in ("same", "different"):
            raise InputError(f'A verdict is "same" or "different", not {each.verdict!r}.')
        if each.a.strip() == each.b.strip():
            raise InputError("The two texts are identical. A verdict needs two texts.")
        latest[normals if len(normals) == 2 else frozenset((each.a, each.b))] = each, len(normals)
    for each, distinct in latest.values():
        # A verdict on two spellings of one text says nothing of its other spellings.
        for old in known.covering(each.a, each.b) if distinct == 2 else ():
            writer.remove_verdict(old.a, old.b)
        writer.set_verdict(each.a, each.b, each.verdict == "same")


def undo_verdicts(
    writer: Writer, known: Verdicts, pairs: Sequence[tuple[str, str]]
) -> list[Verdict]:
    for pair in pairs:
        _accept(*pair)
    found = [known.covering(*pair) for pair in pairs]
    if not all(found):
        which = "These two texts have" if len(pairs) == 1 else f"Pair {found.index([]) + 1} has"
        raise InputError(f"{which} no verdict. `Index.verdicts()` shows all.")
    for old in (old for stored in found for old in stored):
        writer.remove_verdict(old.a, old.b)
    return [stored[-1] for stored in found]


def choose_wording(writer: Writer, text: str, instead_of: Iterable[str]) -> None:
    own, *others = (accept(each, "The wording") for each in (text, *instead_of))
    ids = writer.text_ids([own, *others])
    if own not in ids:
        raise InputError("No record of the index has this wording.")
    writer.choose_wording(ids[own], text.strip(), ids.values())


def _accept(a: str, b: str) -> frozenset[str]:
    return frozenset((accept(a, "The first text"), accept(b, "The second text")))
