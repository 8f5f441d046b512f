"""Turns away other sites, clients without the token, and bodies that are too large."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dedup_cli.server.limits import BODY_BYTES
from dedup_cli.server.listening import is_this_machine

_PUBLIC = re.compile(r"/|/health|/openapi\.json|/page/[\w.]+")  # they hold nothing of the index
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")
_TOO_LARGE = 413, f"A request may have {BODY_BYTES >> 20} MB. Send fewer texts at a time."
_SAFETY = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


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

        app = self._app
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            app = JSONResponse({"detail": refusal[1]}, refusal[0], challenge)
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
        return _TOO_LARGE if int(headers.get("content-length", 0)) > BODY_BYTES else None
