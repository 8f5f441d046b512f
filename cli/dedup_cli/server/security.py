"""Who may reach the server: its socket, the token, and the checks of Host and Origin."""

import ipaddress
import re
import secrets
import socket

import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dedup import InputError, Language, config, translate
from dedup_cli.server.schemas import BODY_BYTES

_PUBLIC = re.compile(r"/|/health|/openapi\.json|/page/[\w.]+")  # they hold nothing of the index
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")
_SAFETY = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

_TOKEN = re.compile(r"[!-~]{16,}")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY)
            await send(message)

        app: ASGIApp = RequestBodyLimitMiddleware(self._app, max_body_size=_limit(scope["path"]))
        if refusal := self._refusal(scope["path"], headers := Headers(scope=scope)):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            app = JSONResponse(
                {"detail": translate(refusal[1], language_of(headers))}, refusal[0], challenge
            )
        await app(scope, receive, send_safely)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host, public = headers.get("host", ""), _PUBLIC.fullmatch(path)
        # Another site can point its own name at this machine, but cannot learn the token.
        name = _HOST.fullmatch(host)
        if self._token is None and not (name and is_this_machine(name[1] or name[2])):
            return 403, "Without a token, this server answers only as localhost or 127.0.0.1."
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not public
        if foreign or headers.get("origin", f"http://{host}").partition("://")[2] != host:
            return 403, "A page from another site may not use this server."
        if self._token and not public:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = secrets.compare_digest(given.encode(), self._token.encode())
            if scheme.lower() != "bearer" or not right:
                return 401, "Send the token, in the header Authorization: Bearer TOKEN."
        # Starlette's limit, which also counts a streamed body, would answer this in plain text.
        if int(headers.get("content-length", 0)) > _limit(path):
            return 413, f"A request may have {_limit(path) >> 20} MB. Send less at a time."
        return None


def _limit(path: str) -> int:
    return config.MAX_UPLOAD_BYTES if path.startswith("/files/") else BODY_BYTES


def language_of(headers: Headers) -> Language:
    return "zh" if headers.get("accept-language", "").lower().startswith("zh") else "en"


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
    settings = uvicorn.Config(
        app, access_log=False, log_level="warning", server_header=False, timeout_graceful_shutdown=5
    )
    uvicorn.Server(settings).run([listener])
