"""Results and figures as tables for people."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

import dedup
from dedup import Answer, Check, Conflict, Group, Match, Record, Score, Verdict
from dedup_cli.console import cell, counted, label, out, print_table, visible

Rows = list[Sequence[Text] | Text]

_MATCH_HEADER = ("Score", "", "Question", "Differs", "Entry", "Answer", "Scope", "Id", "Place")
_ANSWER_WIDTH = 40
_COLOURS = {"duplicate": "green", "review": "yellow", "new": "cyan", "skipped": "red"}

_HEADER = ("", "Accuracy", "AUC", "Precision", "Recall", "hit@1", "hit@10")


def answers(results: list[Answer]) -> None:
    rows: Rows = []
    for answer in results:
        if len(results) > 1:
            rows += [Text(), cell(answer.query, "bold")]
        rows += [_match_row(match, answer.query) for match in answer.matches]
        if not answer.matches:
            rows.append(Text(label("The index is empty.")))
    print_table(_MATCH_HEADER, rows)


def groups(results: list[Group]) -> None:
    rows: Rows = []
    for number, group in enumerate(results, 1):
        shares = f"{group.share:.2%} of all, {group.cumulative_share:.2%} so far"
        title = label(f"Group {number}: {counted(group.size, 'record')}, {shares}")
        rows += [Text(), Text(title, "bold")]
        # Equal lines stand once, with their number.
        copies: Counter[object] = Counter()
        for record in (group.keep, *group.duplicates):
            copies[_wording(record)] += record.count or 1
        kept = cell(group.keep.text).append(_times(copies.pop(_wording(group.keep))))
        rows.append([Text(), Text(label("keep"), "bold"), kept, Text(), *_details(group.keep)])
        for match in group.duplicates:
            if count := copies.pop(_wording(match), 0):
                rows.append(row := _match_row(match, group.keep.text))
                row[2].append(_times(count))
        if nearest := group.nearest:
            rows.append(row := _match_row(nearest, group.keep.text))
            word, colour = ("covered", "green") if nearest.duplicate else ("not covered", "red")
            row[1] = Text(label(word), colour)
    print_table(_MATCH_HEADER, rows)


def checks(results: list[Check]) -> None:
    rows: Rows = []
    for check in results:
        place = " ".join(filter(None, [check.sheet, label(f"row {check.line}")]))
        verdict = Text(label(check.verdict), f"bold {_COLOURS[check.verdict]}")
        rows += [
            Text(),
            Text.assemble(verdict, "  ", cell(check.query, width=200), "  ", cell(place, "dim")),
        ]
        rows += [_match_row(match, check.query) for match in check.matches]
    print_table(_MATCH_HEADER, rows)


def conflicts(results: list[Conflict]) -> None:
    rows: Rows = []
    for conflict in results:
        pair = conflict.pairs[0]
        count = counted(len(conflict.pairs), "pair")
        rows += [
            Text(),
            Text(label(f"{shown_score(conflict.score)}, {count} of phrasings"), "bold"),
        ]
        for name, own, other in zip(
            conflict.entries, (pair.a, pair.b), (pair.b, pair.a), strict=True
        ):
            answer = cell(own.answer, width=_ANSWER_WIDTH)
            rows.append([cell(name), _marked(own.text, other.text), answer, _place(own)])
    print_table(("Entry", "Closest phrasing", "Answer", "Place"), rows)


def scores(results: list[Score]) -> None:
    rows: Rows = []
    for a, b, score, verdict, contrast in (vars(result).values() for result in results):
        mark = _mark(score >= dedup.config.THRESHOLD, verdict)
        rows.append([Text(shown_score(score)), mark, _marked(a, b), _marked(b, a), cell(contrast)])
    print_table(("Score", "", "A", "B", "Differs"), rows)


def verdicts(results: list[Verdict]) -> None:
    rows = [[cell(label(v.verdict)), cell(v.a), cell(v.b)] for v in results]
    print_table(("Verdict", "A", "B"), rows)


def _match_row(match: Match, other: str) -> list[Text]:
    mark, text = _mark(match.duplicate, match.verdict), _marked(match.text, other)
    if match.contained:
        mark = Text(label("holds it" if match.contained == "query" else "inside it"), "green")
    return [Text(shown_score(match.score)), mark, text, cell(match.contrast), *_details(match)]


def _details(record: Record) -> list[Text]:
    answer = cell(record.answer, width=_ANSWER_WIDTH)
    return [cell(record.entry), answer, cell(record.scope), cell(record.id, "dim"), _place(record)]


def _place(record: Record) -> Text:
    return cell(":".join(filter(None, [record.source, record.sheet, str(record.line)])), "dim")


def shown_score(score: float) -> str:
    """Cut, not rounded: 0.8499 must not read as 0.850."""
    return f"{score:.4f}"[:-1]


def _mark(duplicate: bool, verdict: str | None) -> Text:
    if verdict is not None:
        return Text(label(f"marked {verdict}"), "green" if verdict == "same" else "red")
    return Text(label("duplicate") if duplicate else "", "green")


def _marked(text: str, other: str) -> Text:
    """With the words that `other` lacks highlighted, where that can be seen."""
    if out.color_system is None:
        return cell(text)
    words = dedup.mark_differences(text.strip(), other)
    return Text.assemble(*((visible(word), "bold yellow" if new else "") for word, new in words))


def _wording(record: Record) -> tuple[str, str | None, str | None]:
    return record.text.strip(), record.entry, record.answer


def _times(count: int) -> Text:
    return Text(f" ×{count:,}" if count > 1 else "", "cyan")


def evaluation(result: "dedup.Evaluation", precision: float) -> None:
    _describe(result, "")
    print_table(_HEADER, [_row("With reranking", result.reranker), _row("Without", result.tower)])
    if point := result.suggested:
        out.print(
            f"\nFor a precision of {precision:g} on such pairs, use --threshold "
            f"{point.threshold:g}. It finds {point.recall:.1%} of the duplicates."
        )
    else:
        out.print(f"\nThese pairs show no threshold that gives a precision of {precision:g}.")
    if result.mistakes:
        out.print("\nThe worst mistakes:")
        rows = [
            [
                cell(shown_score(m.score)),
                cell("same" if m.same else "different"),
                cell(m.a),
                cell(m.b),
            ]
            for m in result.mistakes
        ]
        print_table(("Score", "Label", "A", "B"), rows)


def training(result: "dedup.Training") -> None:
    if result.before and result.after:
        _describe(result.after, "Held out: ")
        rows = [_row("Before", result.before.reranker), _row("After", result.after.reranker)]
        print_table(_HEADER, rows)


def _describe(result: "dedup.Evaluation", opening: str) -> None:
    if result.queries:
        out.print(f"{opening}{counted(result.queries, 'phrasing')} in search of their entry.")
        opening = "With their best right and wrong matches, "
    out.print(
        f"{opening}{counted(result.pairs, 'pair')}, of which {result.duplicates:,} are duplicates, "
        f"at the threshold {result.threshold:g}"
    )


def _row(name: str, figures: object) -> list[Text]:
    return [Text(name), *(Text("" if x is None else f"{x:.1%}") for x in vars(figures).values())]
