"""The HTTP routes.

Routes take the raw request, so that parsing and encoding JSON happen on a worker thread along with
the statement itself, and the event loop only moves bytes.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response, Security
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from cfgdb import __version__
from cfgdb.engine.database import Database
from cfgdb.errors import Error
from cfgdb.formats.options import ReadOptions
from cfgdb.server import schemas, uploads
from cfgdb.server.guard import Guard, http_failure
from cfgdb.server.protocol import (
    answer_body,
    checked_options,
    checked_query,
    first_problem,
    report_body,
)
from cfgdb.settings import Settings

v1 = APIRouter(
    prefix="/v1", responses={"default": {"model": schemas.Failure, "description": "A failure"}}
)


def create_app(database: Database, settings: Settings) -> FastAPI:
    """An application that serves `database`, and closes it on shutdown."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(database.close)

    app = FastAPI(
        title="cfgdb",
        summary="Finds the most similar stored graph with another outcome.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers={HTTPException: http_failure},
    )
    app.state.database = database
    app.state.settings = settings
    app.add_middleware(Guard, settings=settings)
    # The guard checks the key; this only tells /docs to ask for it.
    documented_key = [Security(HTTPBearer(auto_error=False))] if settings.api_key else []
    app.include_router(v1, dependencies=documented_key)
    app.get("/health")(health)
    return app


async def health() -> schemas.Health:
    """Answers while the server is up, and needs no key."""
    return schemas.Health(status="ok", version=__version__)


@v1.post("/query", response_model=schemas.QueryAnswer, openapi_extra=schemas.query_body())
async def query(request: Request) -> Response:
    """Run one CFQL statement."""
    # Any web page may post a form to localhost, but not this type, so it is never guessed.
    _require_type(request, "application/json", "curl --json, or -H with that header")
    return await run_in_threadpool(_execute, request.app.state.database, await request.body())


@v1.post(
    "/collections/{collection:path}/files",
    response_model=schemas.LoadAnswer,
    openapi_extra=schemas.upload_body(),
)
async def load_into_collection(request: Request, collection: str) -> Response:
    """Load a file, creating the collection if need be. Options may also be query parameters."""
    return await _receive_file(request, collection)


@v1.post(
    "/files",
    response_model=schemas.LoadAnswer,
    openapi_extra=schemas.upload_body(collection={"type": "string"}),
)
async def load(request: Request) -> Response:
    """Load a file into `collection`, or else into a collection named after the file."""
    return await _receive_file(request, None)


async def _receive_file(request: Request, collection: str | None) -> Response:
    _require_type(request, "multipart/form-data", "curl -F file=@graphs.csv")
    # A side table arrives as a field, which Starlette would cut off at a megabyte.
    limit = request.app.state.settings.max_body_bytes
    async with request.form(max_files=1, max_part_size=limit) as form:
        upload = form.get("file")
        if not isinstance(upload, UploadFile):
            raise Error("invalid_request", "Send the file in a form field called 'file'.")
        fields = dict(request.query_params)
        fields |= {name: value for name, value in form.items() if isinstance(value, str)}
        if collection is None:
            collection = fields.pop("collection", None)
        database = request.app.state.database
        return await run_in_threadpool(_load, database, upload, collection, checked_options(fields))


def _execute(database: Database, body: bytes) -> Response:
    try:
        asked = schemas.QueryRequest.model_validate_json(body)
    except ValidationError as invalid:
        raise Error("invalid_request", first_problem(invalid)) from None
    answer = database.execute(*checked_query(asked.query, asked.params, asked.collection))
    return _json(answer_body(answer))


def _load(
    database: Database, upload: UploadFile, collection: str | None, options: ReadOptions
) -> Response:
    with uploads.saved(upload) as path:
        report = database.load(path, collection, options)
    return _json(report_body(report))


def _require_type(request: Request, media_type: str, example: str) -> None:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
        raise HTTPException(415, f"Send 'Content-Type: {media_type}' ({example}).")


def _json(body: dict[str, Any]) -> Response:
    return Response(to_json(body, inf_nan_mode="null"), media_type="application/json")
