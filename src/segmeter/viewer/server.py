"""The viewer's routes. Loopback only, and nothing of a case without this run's token."""

import contextlib
import json
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from segmeter.errors import InputError
from segmeter.io.atomic import replacing
from segmeter.viewer.api import (
    Api,
    RefusedError,
    upload_folder,
)
from segmeter.viewer.workspace import Workspace

MAX_UPLOAD_BYTES = 2 * 10**9
_MAX_MESSAGE_BYTES = 10**6
_STATIC = Path(__file__).parent / "static"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


async def _limited(request: Request, limit: int) -> AsyncIterator[bytes]:
    refusal, received = RefusedError(413, f"That is over the limit of {limit // 10**6:,} MB."), 0
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    async for chunk in request.stream():
        if (received := received + len(chunk)) > limit:
            raise refusal
        yield chunk


def _json(value: Any, status: int = 200) -> Response:
    return Response(
        json.dumps(value, separators=(",", ":"), allow_nan=False),
        status,
        media_type="application/json",
    )


def create_app(workspace: Workspace, token: str, port: int) -> Starlette:
    hosts, api = {f"127.0.0.1:{port}", f"localhost:{port}"}, Api(workspace)

    def route(
        path: str, method: str, handle: Callable[[Request], Any], *, public: bool = False
    ) -> Route:
        async def guarded(request: Request) -> Response:
            origin = request.headers.get("origin")
            offered = request.headers.get("x-token") or request.query_params.get("token", "")
            try:
                if request.headers.get("host") not in hosts or (
                    origin is not None and origin.removeprefix("http://") not in hosts
                ):
                    raise RefusedError(
                        403, "The viewer answers only its own page, on this machine."
                    )
                if not public and not secrets.compare_digest(offered.encode(), token.encode()):
                    raise RefusedError(
                        403, "Open the address that `segmeter view` printed, with its token."
                    )
                response = await handle(request)
            except RefusedError as refusal:
                response = _json({"error": refusal.message}, refusal.status)
            except InputError as error:
                response = _json({"error": str(error)}, 400)
            except OSError as error:
                response = _json({"error": f"That was not saved: {error.strerror}."}, 507)
            except (KeyError, TypeError, ValueError, IndexError, OverflowError):
                response = _json({"error": "The request is malformed."}, 400)
            response.headers.update(_HEADERS)
            return response

        return Route(path, guarded, methods=[method])

    def calling(name: str) -> Callable[[Request], Any]:
        def locked(key: str, given: dict[str, Any]) -> Response:
            with workspace.lock:
                if key and key not in workspace.items:
                    raise RefusedError(404, "There is no such case.")
                answer = getattr(api, name)(key, given)
            return answer if isinstance(answer, Response) else _json(answer)

        async def handle(request: Request) -> Response:
            body = b"".join([chunk async for chunk in _limited(request, _MAX_MESSAGE_BYTES)])
            given = dict(json.loads(body) if request.method == "POST" else request.query_params)
            return await run_in_threadpool(locked, request.path_params.get("key", ""), given)

        return handle

    async def asset(request: Request) -> Response:
        path = {file.name: file for file in _STATIC.iterdir()}.get(
            request.path_params.get("name", "index.html")
        )
        if path is None:
            raise RefusedError(404, "There is no such file.")
        return FileResponse(path, media_type=_TYPES[path.suffix])

    async def upload(request: Request) -> Response:
        folder = upload_folder(workspace, request.query_params["drop"])
        name = (
            re.sub(r"[\x00-\x1f/\\:]", "_", request.query_params["name"])[-120:].lstrip(".")
            or "scan"
        )
        room = MAX_UPLOAD_BYTES - sum(file.stat().st_size for file in folder.glob("*"))
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as draft, draft.open("wb") as file:
            async for chunk in _limited(request, room):
                file.write(chunk)
        return _json({})

    @contextlib.asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(workspace.flush)

    routes = [route("/", "GET", asset), route("/static/{name}", "GET", asset, public=True)]
    routes += [
        route("/api/cases", "GET", calling("cases")),
        route("/api/cases/{key}", "GET", calling("case")),
    ]
    routes += [
        route("/api/upload", "PUT", upload),
        route("/api/uploaded", "POST", calling("uploaded")),
    ]
    routes += [
        route(f"/api/cases/{{key}}/{name}", "GET", calling(name)) for name in ("frames", "contours")
    ]
    routes += [
        route(f"/api/cases/{{key}}/{name}", "POST", calling(name))
        for name in ("start", "edit", "compare", "export")
    ]
    return Starlette(routes=routes, lifespan=lifespan)


def serve(
    workspace: Workspace,
    port: int = 0,
    *,
    browser: bool = True,
    announce: Callable[[str], None] = print,
) -> None:
    """Run until interrupted."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"The port {port} is in use or not allowed. Give another, or 0 for any."
        ) from error
    # Accepted sockets inherit this; without it each small reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{port}/?token={token}"
    announce(address)
    if browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    config = uvicorn.Config(
        create_app(workspace, token, port), log_level="error", access_log=False, server_header=False
    )
    with listener, contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
