"""The server's socket, and the loop that answers on it."""

import ipaddress
import re
import socket

import uvicorn
from fastapi import FastAPI

from dedup import InputError

_TOKEN = re.compile(r"[!-~]{16,}")


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if token is not None and not _TOKEN.fullmatch(token):
        raise InputError("The token needs 16 or more Latin letters, digits or signs, and no space.")
    if token is None and not is_this_machine(host):
        raise InputError(
            f"Other machines could reach {host or 'every address'}, so it needs a token. "
            "Set DEDUP_TOKEN to a long secret, or leave out --host."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {cause}. Try another --port.") from error
    # Its connections inherit this. Without it, each answer would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def run(app: FastAPI, listener: socket.socket) -> None:
    # No access log: the address of a filtered page holds part of a question.
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", server_header=False, timeout_graceful_shutdown=5
    )
    uvicorn.Server(config).run([listener])
