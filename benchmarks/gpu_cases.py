"""The benchmarks of gpu_check.py: `gpu_cases.py PART DEVICE` prints a line for each case as soon as it is measured.

The texts are made up, with words in Zipf's distribution and about the lengths of QQP's questions and of queries. The
decoded models are first trained for some seconds, so that their outputs end at such lengths too.
"""

import json
import statistics
import sys
import time
import traceback
from contextlib import contextmanager

import numpy as np
import torch
import training
import transformers

from phrasemill.core import corpus, gpus, settings
from phrasemill.core.store import Store
from phrasemill.nn import exporting, registry
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.devices import choose_precision
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.search import Sampling, beam_search, sample
from phrasemill.nn.stepping import Pace
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.training.loss import summed_loss
from phrasemill.v1.model_pb2 import ModelCard, Shape

PART, DEVICE = sys.argv[1], gpus.reserved_device(sys.argv[2])
GPU = DEVICE.type == "cuda"
DTYPE = choose_precision("auto", DEVICE)
HOME = settings.home("gpu-check")
END = 2
LETTERS = str.maketrans("0123456789", "ghijklmnop")  # The tokenizer would split a word at a digit.
TINY = {"layers": 1, "width": 32, "heads": 2, "feed_forward": 64, "vocabulary": 400}
BASE = {"layers": 6, "width": 512, "heads": 8, "feed_forward": 2048, "vocabulary": 16_000} if GPU else TINY
DISTILGPT2 = {"layers": 6, "width": 768, "heads": 12, "feed_forward": 3072, "vocabulary": 50_257} if GPU else TINY


@contextmanager
def case(work, name):
    """Yields the row to fill in. A failure is the row's result, and the next case runs."""
    row = {"work": work, "case": name}
    try:
        yield row
    except Exception as error:
        traceback.print_exc()
        row = {"work": work, "case": name, "error": f"{type(error).__name__}: {error}".splitlines()[0][:100]}
    print(f"\nfigure: {json.dumps(row)}", flush=True)


def made_up(count, words, typical_length, seed):
    """Lists of word numbers, from 3."""
    chance = np.random.default_rng(seed)
    lengths = chance.lognormal(np.log(typical_length), 0.4, count).clip(1, 60).astype(int)
    numbers = 2 + (words - 3.0) ** chance.random(lengths.sum())  # The chance of rank r is about 1/r.
    return [part.tolist() for part in np.split(numbers.astype(int), lengths.cumsum()[:-1])]


def train(compile):
    steps, size, count = (100, 1024, 60_000) if GPU else (10, 16, 200)
    texts = (" ".join(f"w{word:x}".translate(LETTERS) for word in text) for text in made_up(2 * count, 12_000, 12, 0))
    with Store().draft() as draft:
        corpus.write_groups(draft / corpus.FILE, map(list, zip(texts, texts, strict=True)))
        pairs = Store().publish(draft, corpus.GROUPS, counts={"rows": count})
    shape = {**BASE, "encoder_layers": BASE["layers"]}
    start, examples, plan = training.prepared(pairs, DEVICE.type, shape=shape, compile=compile, **training.PLAIN)
    shuffled, grouped = training.batches_of(examples, steps // 2, size)
    folder, suffix = exported(start, "training"), ", compiled" if compile else ""
    # Both sides see their batches twice. The first time is not timed, and compiles every shape.
    with case("Training", f"Phrasemill{suffix}") as row:
        rate, losses = training.ours(start, examples, plan.options, shuffled * 2, len(shuffled))
        row.update(rate=rate, unit="tokens", note=f"loss {losses[0]:.2f} to {losses[-1]:.2f}")
        assert losses[-1] < losses[0], "the loss did not fall"
    yield
    with case("Training", f"Trainer, grouped by length{suffix}") as row:
        rate, losses = training.trainer(folder, examples, plan.options, grouped * 2, len(grouped), compile)
        row.update(rate=rate, unit="tokens", note=f"loss {losses[0]:.2f} to {losses[-1]:.2f}")


def exported(saved, name):
    (folder := HOME / name).mkdir(exist_ok=True)
    exporting.to_transformers(SavedModel(saved.card, saved.model.cpu(), saved.tokenizer), folder)
    saved.model.to(DEVICE).train()
    return folder


def trained(task, shape, typical_length):
    """A model that has learnt to copy made-up texts or to write them, and its folder for `transformers`."""
    if not (own := HOME / task).exists():
        torch.manual_seed(0)
        words = Tokenizer.of_subwords(["any text"], 300)
        card = ModelCard(task=task, shape=Shape(architecture="transformer", **shape), special_tokens=words.special)
        model = registry.build(card.shape).to(DEVICE)
        optimizer, steps = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98)), 200 if GPU else 40
        for step in range(steps):
            rows = made_up(256 if GPU else 32, shape["vocabulary"], typical_length, step + 1)
            texts = Sequences.of([[*row, END] for row in rows], DEVICE)
            batch = Batch.of(texts if model.reads_source else None, texts, END)
            with torch.autocast(DEVICE.type, torch.bfloat16, enabled=torch.bfloat16 == DTYPE):
                scores = model(batch)
            (summed_loss(scores, batch.labels) / len(batch.labels)).backward()
            optimizer.param_groups[0]["lr"] = 0.4 / shape["width"] * min((step + 1) / 30, 1)
            optimizer.step()
            optimizer.zero_grad()
        exported(saved := SavedModel(card, model, words), f"{task}-exported")
        own.mkdir()
        saved.save(own)
    return SavedModel.load(own).model.to(DEVICE, DTYPE), HOME / f"{task}-exported"


def timed(row, unit, work):
    """Time `work` on a second call with other inputs, as a corpus has ever new shapes. Returns its outputs."""
    work(0)
    began = time.perf_counter()
    outputs = work(1)  # They are lists, so the device has finished.
    row.update(rate=len(outputs) / (time.perf_counter() - began), unit=unit)
    lengths = [len(each) for each in outputs if each is not None]
    row["note"] = f"{len(lengths) / len(outputs):.0%} ended, after {sum(lengths) / max(1, len(lengths)):.1f} tokens"
    return outputs


def cut(rows):
    """The rows of `generate`, without the start token and from the end token."""
    return [row[: row.index(END)] if END in row else None for row in rows[:, 1:].tolist()]


def beams():
    shape = {**BASE, "encoder_layers": BASE["layers"], "family": "mbart", "max_tokens": 256}
    model, folder = trained("paraphrase", shape, 12)
    size, count = (256, 1024) if GPU else (4, 8)  # The generation service searches for 256 texts at once.

    def batches(seed, size):
        texts = sorted(([*row, END] for row in made_up(count, shape["vocabulary"], 12, 1000 + seed)), key=len)
        return [texts[first : first + size] for first in range(0, count, size)]

    def ours(seed, pace):
        return [
            found[0].tokens if found else None
            for part in batches(seed, size)
            for found in beam_search(
                model, Sequences.of(part, DEVICE), [END], END, 4, [2 * len(row) + 24 for row in part], pace=pace
            )
        ]

    def theirs(seed, network, size):
        found = []
        for part in batches(seed, size):
            source, longest = Sequences.of(part, DEVICE), 2 * len(part[-1]) + 24
            inputs = {"input_ids": source.pad(source.tokens), "attention_mask": source.mask}
            found += cut(network.generate(**inputs, num_beams=4, max_new_tokens=longest, max_length=None))
        return found

    return "Beam search", "texts", model, ours, theirs, transformers.AutoModelForSeq2SeqLM, folder, (size, 2 * size)


def samples():
    model, folder = trained("queries", {**DISTILGPT2, "family": "gpt2", "max_tokens": 96}, 6)
    count = 4096 if GPU else 16

    def ours(seed, pace):
        generator = torch.Generator(DEVICE).manual_seed(seed)
        return sample(model, [END], END, count, 95, Sampling(top_p=0.95), generator, pace=pace)

    def theirs(seed, network, size):
        torch.manual_seed(seed)
        start = torch.full((size, 1), END, device=DEVICE)
        how = {"attention_mask": torch.ones_like(start), "do_sample": True, "top_k": 0, "top_p": 0.95}
        return [row for _ in range(count // size) for row in cut(network.generate(start, max_length=96, **how))]

    return (
        "Sampling",
        "samples",
        model,
        ours,
        theirs,
        transformers.AutoModelForCausalLM,
        folder,
        (count // 16, count // 4),
    )


def decode(setup, compile):
    """Yields before the cases with CUDA graphs, since a failed capture can spoil the process for any later case."""
    work, unit, model, ours, theirs, kind, folder, sizes = setup()
    first = []

    def measure(name, pace):
        with case(work, name) as row:
            first.append(outputs := timed(row, unit, lambda seed: ours(seed, pace)))
            if work == "Beam search" and len(first) > 1:
                same = statistics.fmean(one == other for one, other in zip(outputs, first[0], strict=True))
                row["note"] += f"; {same:.0%} as at the first pace"

    measure("Phrasemill" if not compile else "Phrasemill, again", Pace.QUEUED)
    if compile:
        model.compile_steps()
        measure("Phrasemill, compiled steps", Pace.QUEUED)
    else:
        measure("Phrasemill, at the CPU's pace", Pace.WATCHED)
        network = kind.from_pretrained(folder, dtype=DTYPE).to(DEVICE)
        for size in sizes:
            with case(work, f"`generate`, batches of {size}") as row:
                timed(row, unit, lambda seed, size=size: theirs(seed, network, size))
    yield
    if GPU:
        measure(f"Phrasemill, {'compiled steps in ' if compile else ''}CUDA graphs", Pace.GRAPHS)
    if GPU and not compile:
        torch.backends.cuda.enable_cudnn_sdp(True)
        measure("Phrasemill, with cuDNN's attention", Pace.QUEUED)
        torch.backends.cuda.enable_cudnn_sdp(False)


def main():
    """Every benchmark's first cases, and then the rest of each, so that the time limit cuts the least important."""
    transformers.logging.disable_progress_bar()
    benchmarks = {
        "training": [train(False)],
        "decoding": [decode(beams, False), decode(samples, False)],
        "compiled": [train(True), decode(beams, True), decode(samples, True)],
    }[PART]
    failed = False
    for benchmark in benchmarks * 2:
        try:
            next(benchmark, None)
        except Exception:
            traceback.print_exc()
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
