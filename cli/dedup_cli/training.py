"""Commands that make and measure models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dedup
from dedup import Layout, NetworkConfig
from dedup.defaults import EPOCHS, THRESHOLD
from dedup.model.config import Attention, Head, Unit
from dedup_cli import options, views
from dedup_cli.output import print_json
from dedup_cli.terminal import progress_bar, tell


def _shape(*names: str, help: str) -> Any:
    return Option(*names, help=help, rich_help_panel="The network (each implies --from-scratch)")


@options.reads_pairs
def train(
    layout: Layout,
    files: Annotated[list[str], Argument(help="Files of pairs: two texts and a label.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the new model.")],
    dev: Annotated[
        str | None, Option(help="Pairs to measure on. By default, a tenth is held out.")
    ] = None,
    epochs: Annotated[float, Option(help="How many times to go through the pairs.")] = EPOCHS,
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
    """Train a model on labelled pairs. If it is stopped, the same command goes on."""
    shape: dict[str, Any] = {"width": width, "kernels": tuple(kernels) if kernels else None}
    shape |= {"attention": attention, "head": head, "comparison": comparison, "tokens": tokens}
    chosen = {name: value for name, value in shape.items() if value is not None}
    with progress_bar() as progress:
        figures = dedup.train(
            files,
            output,
            dev=dev,
            epochs=epochs,
            network=NetworkConfig(**chosen) if chosen or from_scratch else None,
            model=model,
            device=device,
            layout=layout,
            overwrite=force,
            progress=progress,
        )
    _show(figures, as_json)
    tell(f"Saved the model. Use it with --model {output}")


@options.reads_pairs
def evaluate(
    layout: Layout,
    file: Annotated[str, Argument(help="A file of pairs: two texts and a label.")],
    threshold: options.Threshold = THRESHOLD,
    model: options.Model = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Measure a model on labelled pairs, with and without reranking."""
    with progress_bar() as progress:
        figures = dedup.evaluate(
            file, threshold, layout=layout, model=model, device=device, progress=progress
        )
    _show(figures, as_json)


def _show(figures: "dedup.Evaluation", as_json: bool) -> None:
    if as_json:
        print_json([figures])
    else:
        views.evaluation(figures)
