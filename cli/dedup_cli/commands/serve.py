"""The `serve` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import dedup
from dedup import config, needs_extra
from dedup_cli.commands import options
from dedup_cli.console import tell


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[
        str, Option(help="Where to listen. Off this machine, it needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            envvar="DEDUP_TOKEN", help="A secret of 16 or more characters that clients must send."
        ),
    ] = None,
    create: Annotated[
        bool, Option("--create", help="Start an empty index at --db if there is none.")
    ] = False,
    db: options.Database = config.DATABASE,
    model: options.Model = None,
    device: options.Device = "auto",
) -> None:
    """Serve the index over HTTP, with a page for looking after an FAQ."""
    with needs_extra("serve"):
        from dedup_cli.server import app, security

    with (
        security.listen(host, port, token) as listener,
        dedup.Index(db, model=model, device=device, must_exist=True) as index,
        index.review() as review,
    ):
        # A name that the user typed may be a slip.
        if create or (db == config.DATABASE and not Path(db).exists()):
            index.add([])
        index.query("你好")  # a mistake shows now, and the first client need not wait
        tell(f"Serving at {security.address(listener)}  Stop with Ctrl-C.")
        security.run(app.make_app(index, review, token), listener)
