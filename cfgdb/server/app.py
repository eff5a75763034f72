"""The HTTP routes. They check a request and start its job; the event loop only moves bytes."""

from asyncio import to_thread
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any, NamedTuple

from fastapi import APIRouter, FastAPI, Request, Response, Security
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from cfgdb import __version__
from cfgdb.cfql import only_reads, syntax
from cfgdb.engine.database import Database
from cfgdb.engine.jobs import Job
from cfgdb.errors import Error
from cfgdb.server import schemas, uploads
from cfgdb.server.access import require_admin
from cfgdb.server.guard import Guard
from cfgdb.server.monitor import Monitor
from cfgdb.server.pages import add_console
from cfgdb.server.protocol import BINARY, JSON, answer_body, checked_options, report_body
from cfgdb.server.queries import decode, received
from cfgdb.server.replies import http_failure
from cfgdb.server.workers import Workers, job_body
from cfgdb.settings import Settings

_SMALL_BODY_BYTES = 8192
"""Decoding this much is quicker than handing it to a thread."""

guarded = APIRouter(responses=schemas.GUARDED)


class Service(NamedTuple):
    database: Database
    settings: Settings
    monitor: Monitor
    workers: Workers


def create_app(database: Database, settings: Settings) -> FastAPI:
    """An application that serves `database`, and closes it on shutdown."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await to_thread(database.close)

    app = FastAPI(
        title="cfgdb",
        summary="Finds the most similar stored graph with another outcome.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers={HTTPException: http_failure},
    )
    monitor = Monitor(database.jobs, settings)
    workers = Workers(database.jobs, monitor, settings)
    app.state.service = Service(database, settings, monitor, workers)
    app.add_middleware(Guard, settings, monitor, {("POST", "/v1/query"): query})
    # The guard checks the key; this only tells /docs to ask for it.
    documented_key = [Security(HTTPBearer(auto_error=False))] if settings.has_key else []
    app.include_router(guarded, dependencies=documented_key)
    app.get("/health")(health)
    add_console(app)
    return app


async def health() -> schemas.Health:
    """Answers while the server is up, and needs no key."""
    return schemas.Health(status="ok", version=__version__)


@guarded.get("/metrics", response_class=Response, responses=schemas.raw("text/plain"))
async def metrics(request: Request) -> Response:
    """Counters and timings, for Prometheus."""
    text = generate_latest(_service(request).monitor.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@guarded.post(
    "/v1/query",
    response_model=schemas.QueryAnswer,
    responses=schemas.AS_JOB | schemas.failures(422),
    openapi_extra=schemas.query_body(),
)
async def query(request: Request) -> Response:
    """Run one CFQL statement."""
    # Any web page may post a form to localhost, but not this type, so it is never guessed.
    _require_type(request, JSON, "curl --json, or -H with that header")
    database, settings, _, workers = _service(request)
    body = await received(request.stream(), settings)
    if len(body) <= _SMALL_BODY_BYTES:
        asked, statement, background = decode(body, settings)
    else:
        workers.require_room()
        asked, statement, background = await to_thread(decode, body, settings)
    if not only_reads(statement):
        require_admin(request.scope, "change anything, fit a model or cancel a job")
    if not isinstance(statement, syntax.ShowJobs | syntax.CancelJob):
        workers.require_room()

    def work(job: Job) -> dict[str, Any]:
        return answer_body(database.execute(job, statement, asked.params, asked.collection))

    return workers.start(asked.query, type(statement).__name__, work, asked.timeout, background)


@guarded.post(
    "/v1/collections/{collection:path}/files",
    response_model=schemas.LoadAnswer,
    responses=schemas.AS_JOB,
    openapi_extra=schemas.upload_body() | schemas.in_path("collection"),
)
async def load_into_collection(request: Request) -> Response:
    """Load a file, creating the collection if need be. Options may also be query parameters."""
    return await _receive_file(request, request.path_params["collection"])


@guarded.post(
    "/v1/files",
    response_model=schemas.LoadAnswer,
    responses=schemas.AS_JOB,
    openapi_extra=schemas.upload_body(collection={"type": "string"}),
)
async def load(request: Request) -> Response:
    """Load a file into `collection`, or else into a collection named after the file."""
    return await _receive_file(request, None)


@guarded.get(
    "/v1/jobs/{id}",
    response_model=schemas.Job,
    responses=schemas.failures(404),
    openapi_extra=schemas.in_path("id"),
)
async def job(request: Request) -> Response:
    """A job's progress, and once it has ended, its answer or its error."""
    found = _service(request).database.jobs.find(request.path_params["id"])
    return Response(job_body(found), media_type=JSON)


@guarded.get(
    "/v1/backup", response_class=Response, responses=schemas.raw(BINARY) | schemas.failures(503)
)
async def backup(request: Request) -> Response:
    """Download the whole database as of one commit, for `cfgdb restore`."""
    require_admin(request.scope, "take a backup")
    database, _, _, workers = _service(request)
    workers.require_room()
    return workers.download("backup", "Backup", database.backup)


@guarded.post(
    "/v1/check",
    response_model=schemas.QueryAnswer,
    responses=schemas.IN_LINES | schemas.failures(409, 503),
)
async def check(request: Request) -> Response:
    """Verify the store, and each index against its graphs. Each row is a problem."""
    require_admin(request.scope, "check the store")
    database, _, _, workers = _service(request)
    workers.require_room()
    return workers.start("check", "Check", lambda job: answer_body(database.check(job)))


async def _receive_file(request: Request, collection: str | None) -> Response:
    require_admin(request.scope, "load a file")
    _require_type(request, "multipart/form-data", "curl -F file=@graphs.csv")
    database, settings, _, workers = _service(request)
    workers.require_room()
    with uploads.explaining_failures(), ExitStack() as held:
        # A side table arrives as a field, which Starlette would cut off at a megabyte.
        async with request.form(max_files=1, max_part_size=settings.max_body_bytes) as form:
            upload = form.get("file")
            if not isinstance(upload, UploadFile):
                raise Error("invalid_request", "Send the file in a form field called 'file'.")
            fields = dict(request.query_params)
            fields |= {name: value for name, value in form.items() if isinstance(value, str)}
            if collection is None:
                collection = fields.pop("collection", None)
            background = uploads.in_background(fields.pop("background", "false"))
            options = checked_options(fields)
            path = await to_thread(held.enter_context, uploads.saved(upload))
        workers.require_room()
        saved = held.pop_all()

    def work(job: Job) -> dict[str, Any]:
        with saved:
            return report_body(database.load(job, path, collection, options))

    try:
        return workers.start(f"load {path.name}", "Load", work, background=background)
    except Error:
        saved.close()
        raise


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _require_type(request: Request, media_type: str, example: str) -> None:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
        raise HTTPException(415, f"Send 'Content-Type: {media_type}' ({example}).")
