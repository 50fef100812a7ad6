"""A bounded load test of the evaluation service on loopback: python benchmarks/load.py DATA_FOLDER [--calls N]

Each reply is checked against sacreBLEU. A server that only echoes shows what gRPC for Python allows on the machine.
"""

import asyncio
import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import grpc
import psutil
import sacrebleu
import scoring_data
import timing

from phrasemill.v1.scoring_pb2 import ScoreRequest, ScoreResponse

SCORE = "/phrasemill.v1.EvaluationService/Score"
CALLERS = 64
ECHO = f"""
import concurrent.futures, grpc
server = grpc.server(concurrent.futures.ThreadPoolExecutor({CALLERS}))
handlers = {{"Score": grpc.unary_unary_rpc_method_handler(lambda request, context: request)}}
server.add_registered_method_handlers("phrasemill.v1.EvaluationService", handlers)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(f"127.0.0.1:{{port}}", flush=True)
server.wait_for_termination()
"""


@contextmanager
def started(*arguments):
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PHRASEMILL_")}
        how = {"env": variables | {"PHRASEMILL_HOME": home}, "stdout": subprocess.PIPE, "stderr": log, "text": True}
        with subprocess.Popen([sys.executable, *arguments], **how) as server:
            try:
                yield server.stdout.readline().split()[-1], psutil.Process(server.pid)
            finally:
                server.kill()


def request(hypotheses, references, *metrics):
    segments = {"hypotheses": hypotheses, "references": references}
    return ScoreRequest(segments=segments, options={"metrics": metrics}).SerializeToString()


def scored(hypothesis, reference):
    """A request, and the test of its reply."""
    expected = sacrebleu.corpus_bleu([hypothesis], [[reference]]).score
    return (
        request([hypothesis], [reference], "bleu"),
        lambda reply: abs(ScoreResponse.FromString(reply).scores["bleu"].score - expected) < 1e-9,
    )


def milliseconds(seconds, share):
    return f"{1000 * sorted(seconds)[min(int(share * len(seconds)), len(seconds) - 1)]:.1f}"


async def measure(name, address, cases, callers, calls, server=None, huge=None):
    """Print one row. With `huge`, the small calls go on for as long as that one call takes."""
    channels = [grpc.aio.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) for _ in range(callers + 1)]
    await asyncio.gather(*(channel.channel_ready() for channel in channels))
    work, times, checks, memory, wrong = itertools.islice(itertools.cycle(cases), calls), [], [], [], 0
    beside = huge and channels[-1].unary_unary(SCORE)(huge)

    async def call(channel):
        nonlocal wrong
        score = channel.unary_unary(SCORE)
        for payload, is_right in work:
            start = time.perf_counter()
            reply = await score(payload, timeout=60)  # A lost reply ends the run.
            times.append(time.perf_counter() - start)
            wrong += not is_right(reply)
            if beside and beside.done():
                return

    async def watch():
        check = channels[0].unary_unary("/grpc.health.v1.Health/Check")
        while server:
            start = time.perf_counter()
            assert await check(b"", timeout=60) == b"\x08\x01"  # SERVING
            checks.append(time.perf_counter() - start)
            memory.append(server.memory_info().rss / 2**20)
            await asyncio.sleep(0.1)

    watcher, start = asyncio.create_task(watch()), time.perf_counter()
    await asyncio.gather(*map(call, channels[:-1]))
    rate = len(times) / (time.perf_counter() - start)
    if not watcher.cancel():
        watcher.result()
    if beside:
        await beside
    state = (milliseconds(checks, 1), f"{memory[len(memory) // 10]:.0f} / {memory[-1]:.0f}") if server else ("", "")
    figures = (f"{len(times):,}", wrong, f"{rate:,.0f}", milliseconds(times, 0.5), milliseconds(times, 0.99))
    timing.print_row(name, callers, *figures, *state)
    await asyncio.gather(*(channel.close() for channel in channels))
    assert not wrong


async def main():
    parser = timing.arguments(__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    given = parser.parse_args()
    questions, (duplicates,) = scoring_data.qqp(given.data)
    cases = list(map(scored, questions[:1000], duplicates[:1000]))
    huge = request(questions * 4, duplicates * 4, "bleu", "chrf", "ter")
    figures = ("Calls", "Wrong", "Calls a second", "p50, ms", "p99, ms")
    timing.print_header("Run", "Callers", *figures, "Slowest health check, ms", "MiB after a tenth / at the end")
    with started("-m", "phrasemill.cli", "serve", "evaluation", "--port", "0") as (address, server):
        await measure("Score", address, cases, CALLERS, given.calls, server)
        await measure("Score", address, cases, 1, given.calls // 50, server)
        await measure(f"Score, beside one call of {len(huge) >> 20} MiB", address, cases, 1, given.calls, server, huge)
    with started("-c", ECHO) as (address, _):
        await measure("Echo server", address, [(each, each.__eq__) for each, _ in cases], CALLERS, given.calls // 10)


if __name__ == "__main__":
    asyncio.run(main())
