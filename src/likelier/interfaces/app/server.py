"""What the browser can ask for, and who may ask."""

import asyncio
import mimetypes
import secrets
from importlib.resources import files
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likelier.core.errors import LikelierError
from likelier.data import limits
from likelier.data.examples import shipped_examples
from likelier.interfaces.app.catalogue import catalogue
from likelier.interfaces.app.pool import Pool
from likelier.interfaces.app.uploads import Uploads

LOOPBACK = "127.0.0.1"
MOST_TYPED_BYTES = 50_000_000  # of a job: its options, cells and models, but not its files
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Windows's registry often has these wrong, and a browser then refuses the page.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Site:
    """Everything lies under the token, which only the address that was printed holds."""

    def __init__(self, port: int, token: str) -> None:
        self.address = f"http://{LOOPBACK}:{port}/{token}/"
        self.pool, self.uploads = Pool(), Uploads()
        self.tabs: set[str] = set()
        self.has_quit = False
        self._token = token
        self._hosts = [name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")]
        for suffix, kind in _TYPES.items():
            mimetypes.add_type(kind, suffix)
        routes = [
            Route("/catalogue", lambda request: JSONResponse(catalogue())),
            Route("/report.css", lambda request: Response(_report_styles(), media_type="text/css")),
            Route("/upload", self._upload, methods=["POST"]),
            Route("/job", self._job, methods=["POST"]),
            Route("/tab", self._tab, methods=["POST"]),
            Route("/quit", self._quit, methods=["POST"]),
            Mount("/examples", StaticFiles(directory=shipped_examples())),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        self._routes = Starlette(
            routes=[Mount(f"/{token}", routes=routes)],
            exception_handlers={LikelierError: lambda _, error: PlainTextResponse(str(error), 400)},
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(scope) or self._routes)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        """Another site's page can reach a local port, and can have its own name lead to it."""
        headers = Headers(scope=scope)
        host, origin = headers.get("host"), headers.get("origin")
        is_own_page = origin == f"http://{host}" or (origin is None and scope["method"] == "GET")
        token = scope["path"].removeprefix("/").partition("/")[0]
        has_token = secrets.compare_digest(token.encode(), self._token.encode())
        if host not in self._hosts or not is_own_page or not has_token:
            return PlainTextResponse("Open the whole address that likelier printed.", 403)
        if "transfer-encoding" in headers:  # whose size could not be checked beforehand
            return PlainTextResponse("The length must be stated.", 411)
        return None

    async def _upload(self, request: Request) -> Response:
        _check_length(request, "The file", limits.MAX_FILE_BYTES)
        return JSONResponse({"id": await self.uploads.add(request.stream())})

    async def _job(self, request: Request) -> ASGIApp:
        """Answers with a line of JSON for each event. The browser cancels it by hanging up."""
        _check_length(request, "What was typed", MOST_TYPED_BYTES)
        job = await request.json()
        place_files = self.uploads.placer(job.get("files", []))

        async def respond(scope: Scope, receive: Receive, send: Send) -> None:
            async def relay(line: bytes) -> None:
                await send({"type": "http.response.body", "body": line, "more_body": bool(line)})

            headers = [(b"content-type", b"application/x-ndjson")]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await self.pool.perform(job, place_files, relay, asyncio.ensure_future(receive()))
            await relay(b"")

        return respond

    async def _tab(self, request: Request) -> Response:
        said = request.query_params
        (self.tabs.add if "open" in said else self.tabs.discard)(said.get("id", ""))
        return Response()

    async def _quit(self, request: Request) -> Response:
        self.has_quit = True
        return Response()


def _report_styles() -> str:
    return files("likelier.results.report").joinpath("templates/parts.css").read_text("utf-8")


def _check_length(request: Request, name: str, most: int) -> None:
    length = int(request.headers.get("content-length", 0))
    limits.check_limit(name, length, most, "bytes", "Keep only what the analysis uses.")
