"""The two ways out for traffic: a stream of responses, and a job that writes a corpus."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from phrasemill.core import corpus
from phrasemill.core.store import Store
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.generation.traffic.stream import TrafficStream
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.traffic_generation_pb2 import (
    GenerateTrafficCorpusRequest,
    GenerateTrafficRequest,
    GenerateTrafficResponse,
)
from phrasemill.v1.traffic_pb2 import TrafficResult

_RESPONSE_ROWS = 2**13
_TEXT = ("text", pa.large_string())
_REQUESTS, _TAIL = pa.schema([("time", pa.timestamp("ms")), ("user", pa.int64()), _TEXT]), pa.schema([_TEXT])


def responses(
    model: LoadedModel, request: GenerateTrafficRequest, check: Callable[[], None], reserve: Callable[[int], None]
) -> Iterator[GenerateTrafficResponse]:
    """`reserve` is told how many queries the call must remember, and may refuse."""
    stream = TrafficStream(model, request.options, request.traffic, check)
    reserve(stream.distinct)
    response = partial(GenerateTrafficResponse, dropped=stream.dropped, model=request.model)
    yield response(summary=stream.summary)
    for count in stream.sample():
        yield response(made=count)
    made = 0
    for frame, new in stream.requests():
        made += len(new)
        for part in frame.iter_slices(_RESPONSE_ROWS):
            times, users, texts = (column.to_physical().to_list() for column in part)
            yield response(times=times, users=users, queries=texts, made=made)


def write(model: LoadedModel, request: GenerateTrafficCorpusRequest, store: Store, job: JobContext) -> TrafficResult:
    stream = TrafficStream(model, request.options, request.traffic, job.check)
    given = corpus.read_groups(store.folder(request.queries) / corpus.FILE) if request.queries else []
    for count in stream.sample(text for batch in given for (text,) in batch):
        job.progress(min(count, stream.wanted), stream.wanted, "queries")
    with store.draft() as of_requests, store.draft() as of_tail:
        rows = made = 0
        with ExitStack() as files:
            requests, tail = (
                files.enter_context(pq.ParquetWriter(folder / corpus.FILE, columns, write_statistics=False))
                for folder, columns in ((of_requests, _REQUESTS), (of_tail, _TAIL))
            )
            for frame, new in stream.requests():
                requests.write_table(frame.to_arrow().cast(_REQUESTS))
                tail.write_table(new.to_frame("text").to_arrow().cast(_TAIL))
                rows, made = rows + len(frame), made + len(new)
                job.progress(rows, request.traffic.requests, "requests")
        inputs = list(filter(None, [request.model, request.queries]))
        return TrafficResult(
            corpus=store.publish(
                of_requests, corpus.SEARCHES, inputs=inputs, options=request.traffic, counts={"rows": rows}
            ),
            tail=store.publish(of_tail, corpus.QUERIES, inputs=inputs, options=request.traffic, counts={"rows": made}),
            summary=stream.summary,
            sampled=stream.sampled,
            dropped=stream.dropped,
        )
