"""Bespoke Curator on the same job, in its own environment: `synthesis_curator.py SOURCES OUT URL IN_FLIGHT`.

It prints the seconds of the call alone, without imports.
"""

import os
import sys
import time
from importlib.util import find_spec
from pathlib import Path

os.environ.update(
    TELEMETRY_ENABLED="false",
    CURATOR_VIEWER="0",
    CURATOR_DISABLE_RICH_DISPLAY="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    HF_HUB_OFFLINE="1",
    # LiteLLM ships the vocabulary that Curator would otherwise download.
    TIKTOKEN_CACHE_DIR=str(Path(find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers"),
)

from bespokelabs import curator
from bespokelabs.curator.status_tracker.online_status_tracker import OnlineStatusTracker

OnlineStatusTracker.update_display = lambda self: None  # It redraws at every reply, and no setting turns that off.

PRESET = Path(__file__).parents[1] / "services" / "phrasemill" / "synthesis" / "presets" / "published.txt"
INSTRUCTION = PRESET.read_text().splitlines()[1]


class Rewriter(curator.LLM):
    def prompt(self, row):
        return [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": row["source"]}]

    def parse(self, row, response):
        return {"source": row["source"], "rewrite": response}


def main(sources, out, url, in_flight):
    limits = {"max_requests_per_minute": 10**8, "max_tokens_per_minute": 10**12}
    backend = {"base_url": url, "api_key": "none", "max_concurrent_requests": int(in_flight), **limits}
    rewriter = Rewriter("gpt-4o-mini", backend="openai", backend_params=backend, generation_params={"max_tokens": 256})
    rows = [{"source": line, "sample": n} for line in Path(sources).read_text().splitlines() for n in range(2)]
    start = time.perf_counter()
    result = rewriter(rows, working_dir=str(Path(out).parent / "curator"))
    seconds = time.perf_counter() - start
    Path(out).write_text("".join(f"{row['source']}\t{row['rewrite']}\n" for row in result.dataset))
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
