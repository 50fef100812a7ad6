"""The local teacher: faithful, varied rewrites a minute of each model, and its speed beside `generate` in bfloat16.

Times are CPU seconds on one thread. The sentences are from CLINC150's validation set.
"""

import csv
import gzip
import random
import time
from pathlib import Path

import torch
from timing import arguments, print_header, print_row

from phrasemill.core import hub
from phrasemill.synthesis import filters, prompts, teachers, variety
from phrasemill.synthesis.local import LocalModel
from phrasemill.synthesis.tasks import Task
from phrasemill.text.faithfulness.check import Check
from phrasemill.text.overlap import skeleton
from phrasemill.text.words import words

SAMPLES = 8
SAMPLING = {"temperature": 0.9, "top_p": 0.95}
TASK = Task("benchmark", prompts.preset("varied"), SAMPLING | {"warming": True}, 256)


def utterances(data, split):
    with gzip.open(data / "intents" / "clinc150.tsv.gz", "rt", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if row["split"] == split]


def sample(model, sources):
    """The replies to each source, and the time that they took once the prompt was read."""
    head, tail = model.frame(chat := TASK.prompt.chats[0])
    rows = [
        (TASK.request(text, n), model.encode(chat.question(text)) + tail) for text in sources for n in range(SAMPLES)
    ]
    list(model.write(TASK, rows[:1], head, lambda: None))
    start, replies = time.process_time(), {}
    for first in range(0, len(rows), 64):
        replies |= model.write(TASK, rows[first : first + 64], head, lambda: None)
    seconds = time.process_time() - start
    return {text: [replies[TASK.request(text, n)] for n in range(SAMPLES)] for text in sources}, seconds


def choice(args, sources):
    check = Check()
    check.faults([("The shop was shut.", "The store was closed.")])
    print_header("Teacher", "Samples a second", "Faithful and varied", "Of those, a minute", "Sources with three")
    for name in args.models:
        replies, seconds = sample(LocalModel(hub.snapshot(name)), sources)
        start, kept = time.process_time(), {}
        for source, given in replies.items():
            judged = [filters.judge(filters.Text(source), reply) for reply in given]
            texts = list({skeleton(text.raw): text.raw for text, reason in judged if not reason}.values())
            faults = check.faults([(source, text) for text in texts])
            texts = [text for text, fault in zip(texts, faults, strict=True) if not fault]
            kept[source] = [texts[at] for at in variety.varied(words(source), list(map(words, texts)))]
            if args.samples:
                with args.samples.open("a", encoding="utf-8") as file:
                    file.writelines(f"{source}\t{t.raw}\t{name}\t{t.raw in kept[source]}\n" for t, _ in judged)
        total, good = SAMPLES * len(sources), sum(map(len, kept.values()))
        a_minute = 60 * good / (seconds + time.process_time() - start)
        three = sum(len(each) >= 3 for each in kept.values())
        print_row(
            name, f"{total / seconds:.1f}", f"{good / total:.0%}", f"{a_minute:.0f}", f"{three} of {len(sources)}"
        )


def with_generate(model, sources):
    """Samples a second of `generate`, in one batch. It too is spared the prompt, through a cache that its rows copy."""
    head, tail = model.frame(chat := TASK.prompt.chats[0])
    rows = [model.encode(chat.question(text)) + tail for text in sources for _ in range(SAMPLES)]
    width = max(map(len, rows))
    tokens = torch.tensor([head + [0] * (width - len(row)) + row for row in rows])
    mask = torch.tensor([[1] * len(head) + [0] * (width - len(row)) + [1] * len(row) for row in rows])
    cache = model._model(torch.tensor([head]), use_cache=True).cache
    start = time.process_time()
    cache.batch_repeat_interleave(len(rows))
    model._model.generate(
        tokens, attention_mask=mask, cache=cache, do_sample=True, top_k=50, max_new_tokens=2 * width, **SAMPLING
    )
    return len(rows) / (time.process_time() - start)


def speed(args, sources):
    sources, folder = sources[:8], hub.snapshot(teachers.DEFAULT_MODEL)
    text = " ".join(utterances(args.data, "val")[n]["text"] for n in range(0, 3000, 150))
    rates, predictions = {}, []
    for precision in ("bfloat16", "auto"):
        model = LocalModel(folder, precision)
        if precision == "bfloat16":
            rates["`generate`, bfloat16"] = 2 / sum(
                1 / with_generate(model, half) for half in (sources[:4], sources[4:])
            )
        name = f"Phrasemill, {'int8' if precision == 'auto' else precision}"
        rates[name] = SAMPLES * len(sources) / sample(model, sources)[1]
        predictions.append(model._model(torch.tensor([model.encode(text)])).logits[0].float().log_softmax(-1))
        del model
    print_header("Engine", "Samples a second", "Ratio")
    for name, rate in rates.items():
        print_row(name, f"{rate:.1f}", f"{rate / rates['`generate`, bfloat16']:.1f}")
    exact, rounded = predictions
    divergence = (exact.exp() * (exact - rounded)).sum(-1).mean()
    print(f"\nint8 diverges from bfloat16 by {divergence:.3f} nats a token, over {len(exact)} tokens")


if __name__ == "__main__":
    parts = {"choice": choice, "speed": speed}
    parser = arguments(__doc__)
    parser.add_argument("--part", choices=parts, action="append")
    parser.add_argument("--sources", type=int, default=24)
    sizes = ("135M", "360M", "1.7B")
    parser.add_argument("--models", nargs="+", default=[f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in sizes])
    parser.add_argument("--samples", type=Path, help="append every sample to this file")
    args = parser.parse_args()
    torch.set_num_threads(1)
    drawn = [row["text"] for row in random.Random(1).sample(utterances(args.data, "val"), args.sources)]
    with torch.inference_mode():
        for part in args.part or parts:
            parts[part](args, drawn)
            print()
