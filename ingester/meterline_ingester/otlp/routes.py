"""POST /v1/traces, with the answers that the OTLP specification gives."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from meterline_ingester.intake import Intake
from meterline_ingester.otlp.conversion import Conversion
from meterline_ingester.otlp.encodings import (
    JSON,
    PROTOBUF,
    Encoding,
    MalformedError,
    TooLargeError,
    encoding_of,
)
from meterline_ingester.otlp.late_agents import attribute_late
from meterline_ingester.otlp.lineage import join_traces
from meterline_ingester.otlp.turns import Turns
from meterline_ingester.pipeline import Receipt
from meterline_ingester.routes import IngestProject
from meterline_store.connection import Store, StoreError

_CONTENT: dict[str, Any] = {
    PROTOBUF.media_type: {"schema": {"type": "string", "format": "binary"}},
    JSON.media_type: {"schema": {"type": "object"}},
}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "An ExportTraceServiceResponse", "content": _CONTENT},
    "4XX": {"description": "A google.rpc.Status that names the cause", "content": _CONTENT},
    503: {"description": "A google.rpc.Status; send the spans again", "content": _CONTENT},
}


class _StatusRoute(APIRoute):
    """Restates the application's refusals, those of its token check too, as Status messages."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                return await handle(request)
            except StoreError:
                # Senders drop their spans after any failure but 429, 502, 503 and 504.
                status = Status(message="the store is unavailable; try again shortly")
                return _answer(request, status, 503, {"Retry-After": "2"})
            except Exception as error:
                handlers: Mapping[type, Callable[..., Awaitable[Response]]]
                handlers = request.app.exception_handlers
                if not (kinds := [kind for kind in type(error).__mro__ if kind in handlers]):
                    raise
                refusal = await handlers[kinds[0]](request, error)
                headers = {k: v for k, v in refusal.headers.items() if not k.startswith("content-")}
                status = Status(message=orjson.loads(refusal.body)["detail"])
                return _answer(request, status, refusal.status_code, headers)

        return answer


def router(store: Store, intake: Intake, ingest_project: IngestProject) -> APIRouter:
    routes = APIRouter(tags=["ingest"], route_class=_StatusRoute)
    parsing = asyncio.Lock()
    joining = Turns(partial(join_traces, store))
    attributing = Turns(partial(attribute_late, store))

    @routes.post(
        "/v1/traces",
        response_class=Response,
        responses=_ANSWERS,
        openapi_extra={"requestBody": {"content": _CONTENT}},
    )
    async def post_traces(
        request: Request, project: Annotated[str | None, Depends(ingest_project)]
    ) -> Response:
        """Stores the usage and failures in OTLP traces, under the token's project."""
        if project is None:
            raise HTTPException(403, "traces need a project's own token, with the ingest scope")
        if not (encoding := encoding_of(request.headers.get("content-type", ""))):
            raise HTTPException(415, f"the content type must be {' or '.join(_CONTENT)}")
        async with intake.body(request, project) as body:
            # Parsed, a body takes many times its size.
            async with parsing:
                conversion = await run_in_threadpool(_convert, project, encoding, body)
            traces = await joining.take(conversion.links)
            receipt = await intake.store(await run_in_threadpool(conversion.batch, traces), project)
            if in_pieces := await run_in_threadpool(conversion.in_pieces, traces):
                await attributing.take(in_pieces)
        return _answer(request, _outcome(receipt))

    return routes


def _convert(project: str, encoding: Encoding, body: bytes) -> Conversion:
    try:
        return Conversion(project, encoding.decode(body))
    except MalformedError as error:
        raise HTTPException(400, str(error)) from None
    except TooLargeError as error:
        raise HTTPException(413, str(error)) from None


def _outcome(receipt: Receipt) -> ExportTraceServiceResponse:
    outcome = ExportTraceServiceResponse()
    if receipt.rejected:
        causes = dict.fromkeys(f"{error.field}: {error.reason}" for error in receipt.errors)
        outcome.partial_success.rejected_spans = receipt.rejected
        outcome.partial_success.error_message = "; ".join(causes)
    return outcome


def _answer(
    request: Request, message: Message, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    encoding = encoding_of(request.headers.get("content-type", "")) or JSON
    return Response(encoding.encode(message), status, headers, encoding.media_type)
