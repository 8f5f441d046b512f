"""Commands that make and measure models."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dedup
from dedup import Attention, Head, Layout, NetworkConfig, Unit, config
from dedup_cli import tables
from dedup_cli.commands import options
from dedup_cli.console import print_json, progress_bar, tell


def _shape(*names: str, help: str) -> Any:
    return Option(*names, help=help, rich_help_panel="The network (each implies --from-scratch)")


@options.reads_examples
def train(
    layout: Layout,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the new model.")],
    files: Annotated[
        list[str] | None, Argument(help="Pairs with labels, an FAQ's entries, or plain questions.")
    ] = None,
    db: Annotated[
        str | None,
        Option(help="Learn from this index's verdicts and entries. With no file, dedup.db."),
    ] = None,
    teacher: Annotated[str | None, Option(help="A hub model for the network to imitate.")] = None,
    dev: Annotated[
        str | None, Option(help="Examples to measure on. By default, a tenth is held out.")
    ] = None,
    epochs: Annotated[
        float | None, Option(help="The most passes. By default 3, or up to 30 for few examples.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Start from random weights, not from a model.")
    ] = False,
    model: Annotated[
        str | None,
        Option(envvar="DEDUP_MODEL", help="The model to fine-tune. By default, the bundled one."),
    ] = None,
    device: options.Device = "auto",
    width: Annotated[int | None, _shape(help="The size of a token's state.")] = None,
    kernels: Annotated[
        list[int] | None, _shape("--kernel", help="Repeat for parallel stacks, such as 3, 5 and 7.")
    ] = None,
    attention: Annotated[Attention | None, _shape(help="How two texts meet.")] = None,
    head: Annotated[Head | None, _shape(help="How two vectors give a score.")] = None,
    comparison: Annotated[
        bool | None, _shape(help="Without the comparison layer, a plain linear one remains.")
    ] = None,
    tokens: Annotated[Unit | None, _shape(help="Characters, or jieba's words.")] = None,
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Teach a model your own domain. If it is stopped, the same command goes on."""
    shape: dict[str, Any] = {"width": width, "kernels": tuple(kernels) if kernels else None}
    shape |= {"attention": attention, "head": head, "comparison": comparison, "tokens": tokens}
    chosen = {name: value for name, value in shape.items() if value is not None}
    with progress_bar() as progress:
        done = dedup.train(
            options.expanded(files or []),
            output,
            db=db or (None if files else os.environ.get("DEDUP_DB", config.DATABASE)),
            teacher=teacher,
            dev=dev,
            epochs=epochs,
            network=NetworkConfig(**chosen) if chosen or from_scratch else None,
            model=model,
            device=device,
            layout=layout,
            overwrite=force,
            progress=progress,
        )
    if as_json:
        print_json([done])
    else:
        tables.training(done)
    if done.better is None:
        tell("Plain text gives nothing to measure by. To compare, give labelled examples as --dev.")
    if done.better is False:
        tell("The new model is no better than the old one on the held-out examples.", "yellow")
        tell(f"It is saved in {output}, but keep to the old one, or train on more.")
    else:
        tell(f"Saved the model. To move an index to it: dedup index --model {output}")


@options.reads_examples
def evaluate(
    layout: Layout,
    file: Annotated[str, Argument(help="Pairs with labels, or an FAQ's entries.")],
    threshold: options.Threshold = config.THRESHOLD,
    precision: Annotated[
        float, Option(help="Suggest the threshold that gives this.")
    ] = config.PRECISION,
    mistakes: Annotated[
        int, Option(min=0, help="How many of the worst to list.")
    ] = config.MISTAKES,
    plot: Annotated[
        Path | None, Option(help="Draw precision and recall in this .png, .svg or .pdf file.")
    ] = None,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Measure a model on your own data, and list its worst mistakes."""
    with progress_bar() as progress:
        figures = dedup.evaluate(
            file,
            threshold,
            precision=precision,
            mistakes=mistakes,
            plot=plot,
            layout=layout,
            model=model,
            device=device,
            overwrite=force,
            progress=progress,
        )
    if as_json:
        print_json([figures])
    else:
        tables.evaluation(figures, precision)
    if plot is not None:
        tell(f"Wrote {plot}.")
