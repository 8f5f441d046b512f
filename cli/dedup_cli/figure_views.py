"""A model's figures as tables for people."""

from rich.text import Text

import dedup
from dedup_cli.output import counted
from dedup_cli.terminal import cell, out, print_table
from dedup_cli.views import shown_score

_HEADER = ("", "Accuracy", "AUC", "Precision", "Recall", "hit@1", "hit@10")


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
