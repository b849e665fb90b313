"""The viewer's routes. Loopback only, and nothing of a case without this run's token."""

import contextlib
import functools
import io
import json
import re
import secrets
import socket
import threading
import webbrowser
import zipfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from segmeter.cases.corrections import ConflictError
from segmeter.cases.exports import export_case, export_record
from segmeter.cases.review import Review
from segmeter.errors import InputError
from segmeter.export import FORMATS, checked_formats
from segmeter.io.atomic import replacing
from segmeter.jobs.lesion import segment_lesion
from segmeter.jobs.registry import JOBS
from segmeter.scan import Scan
from segmeter.viewer import messages
from segmeter.viewer.workspace import Workspace

MAX_UPLOAD_BYTES = 2 * 10**9
_MAX_MESSAGE_BYTES = 10**6
_MOST_FRAMES = 32
_STATIC = Path(__file__).parent / "static"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Api:
    """One method a route. Each takes the case's key and the request's JSON or query."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def cases(self, _key: str, _given: dict[str, Any]) -> Any:
        workspace = self._workspace
        methods = {name: list(job.methods) for name, job in JOBS.items()}
        return {
            "reader": workspace.reader,
            "blind": workspace.blind,
            "methods": methods,
            "formats": FORMATS,
            "cases": workspace.listing(),
        }

    def case(self, key: str, given: dict[str, Any]) -> Any:
        workspace, opened = self._workspace, self._workspace.open(key)
        state = {"key": key, "listed": workspace.listed(key)} | messages.picture_state(
            self._scan(key)
        )
        if isinstance(opened, Review):
            state |= messages.review_state(opened, blind=workspace.blind)
            frame = int(given.get("frame", state["key_frame"]))
            state["contours"] = {frame: messages.contours_of(opened.shown_labels[frame])}
        return state

    def frames(self, key: str, given: dict[str, Any]) -> Any:
        _warm_up_soon()
        return Response(
            messages.frames_of(self._scan(key), *_span(given)),
            media_type="application/octet-stream",
        )

    def contours(self, key: str, given: dict[str, Any]) -> Any:
        review = self._review(key)
        return {
            "revision": review.revision,
            "contours": _contours(review.shown_labels, *_span(given)),
        }

    def start(self, key: str, given: dict[str, Any]) -> Any:
        return self.case(self._workspace.start(key, given["job"], given.get("method")), {})

    def edit(self, key: str, given: dict[str, Any]) -> Any:
        review = self._review(key)
        before = review.version.frames
        try:
            if given["revision"] != review.revision:
                raise ConflictError
            messages.apply(review, given)
        except ConflictError:
            if given["revision"] == review.revision:
                self._workspace.forget(key)  # another viewer has saved
            raise RefusedError(
                409,
                "This case was changed in another tab, so that edit was not made. Its latest version is shown.",
            ) from None
        self._workspace.changed(review)
        after = review.version.frames
        changed = [
            index
            for index in before.keys() | after.keys()
            if before.get(index) is not after.get(index)
        ]
        return self.case(key, {"frame": given.get("frame", 0)}) | {
            "changed": None if review.view.from_header else changed
        }

    def compare(self, key: str, given: dict[str, Any]) -> Any:
        review = self._review(key)
        result = review.trace(given["method"])
        labels = review.view.of(result.labels)
        headline = (
            ""
            if self._workspace.blind
            else result.headline + " (needs review)" * result.needs_review
        )
        return {
            "method": result.method,
            "headline": headline,
            "contours": _contours(labels, 0, len(labels)),
        }

    def export(self, key: str, given: dict[str, Any]) -> Any:
        self._review(key)
        item = self._workspace.items[key]
        case = self._workspace.case_of(item)
        files = export_case(
            case, checked_formats([given["format"]]), self._workspace.origin_of(item)
        )
        suffix = {"dicom": ".dcm", "nifti": ".gz", "png": ".png", "coco": ".json"}[given["format"]]
        if not (wanted := [file for file in files if file.suffix == suffix]):
            raise InputError(" ".join(export_record(case)["refused"]))
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in wanted:
                archive.write(file, file.name)
        return Response(packed.getvalue(), media_type="application/zip")

    def uploaded(self, _key: str, given: dict[str, Any]) -> Any:
        return {"keys": self._workspace.add_scans([_upload_folder(self._workspace, given["drop"])])}

    def _scan(self, key: str) -> Scan:
        opened = self._workspace.open(key)
        return opened.shown if isinstance(opened, Review) else opened

    def _review(self, key: str) -> Review:
        if not isinstance(opened := self._workspace.open(key), Review):
            raise InputError("Run a job on this scan first.")
        return opened


def _span(given: dict[str, Any]) -> tuple[int, int]:
    start = max(int(given["start"]), 0)
    return start, start + min(max(int(given["count"]), 0), _MOST_FRAMES)


def _contours(labels: Any, start: int, stop: int) -> dict[int, Any]:
    return {
        frame: messages.contours_of(labels[frame]) for frame in range(start, min(stop, len(labels)))
    }


def _upload_folder(workspace: Workspace, drop: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{8,32}", drop):
        raise InputError("An upload needs its drop's id.")
    return workspace.output / "uploads" / drop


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
        folder = _upload_folder(workspace, request.query_params["drop"])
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


@functools.cache
def _warm_up_soon() -> None:
    """Once, and only after the first picture has gone out."""
    warming = threading.Timer(0.3, _warm_up)
    warming.daemon = True
    warming.start()


def _warm_up() -> None:
    """Load the network and the kernels now, so that the first click is as quick as the rest."""
    scan = Scan(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8))
    for method in ("network", "level-set"):
        segment_lesion(scan, box=(16, 16, 48, 48), method=method)
