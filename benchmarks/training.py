"""Training speed in real (unpadded) tokens a second: against Hugging Face's Trainer, and between architectures.

It runs on a GPU if there is one. State goes to a temporary home.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.core.options import build
from phrasemill.core.store import Store
from phrasemill.training.launcher import TUNING
from phrasemill.v1.training_pb2 import TrainRequest

ARCHITECTURES = ["transformer", "fast", "luong", "conv", "bart", "distilgpt2"]
RECURRENT = ["lstm", "gru", "lstm-window", "gru-window", "bilstm-window", "bigru-window"]
PLAIN = {"model": "transformer", "schedule": "constant", "warmup_steps": 0, "learning_rate": 2e-4, "label_smoothing": 0}


def prepared(corpus, device, **options):
    from phrasemill.core import workspace
    from phrasemill.training import prepare

    space = workspace.Workspace(Store().uri, f"benchmark-{time.monotonic_ns()}")
    request = build(TrainRequest, {"corpus": corpus.id, "options": options, "privacy": {"public": True}})
    start, examples, _, plan = prepare.prepare(request, space, device)
    start.model.to(device).train()
    return start, examples, plan


def speed(examples, batches, times, warm):
    """`times[i]` is when batch i ended."""
    return sum(np.sum(examples.lengths(batch)) for batch in batches[warm:]) / (times[-1] - times[warm - 1])


def ours(start, examples, options, batches, warm):
    from phrasemill.training.update import Updater

    update, times, losses = Updater(start.model, options), [], []
    for step, batch in enumerate(batches, 1):
        losses.append(update(examples, batch, step))
        if step in (warm, len(batches)):
            losses[-1].item()
        times.append(time.perf_counter())
    return speed(examples, batches, times, warm), [loss.item() for loss in losses]


def trainer(folder, examples, options, batches, warm, compile):
    import torch
    import transformers

    def row(number):
        batch = examples.batch(np.array([number]), torch.device("cpu"))
        return {"input_ids": batch.source.tokens.tolist(), "labels": batch.labels.tolist()}

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            if torch.cuda.is_available() and len(times) + 1 in (warm, len(batches)):
                torch.cuda.synchronize()
            times.append(time.perf_counter())

    times = []
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    settings = transformers.TrainingArguments(
        folder / "run",
        per_device_train_batch_size=len(batches[0]),
        max_steps=len(batches),
        train_sampling_strategy="sequential",
        bf16=options.precision == "bfloat16",
        use_cpu=options.device == "cpu",
        torch_compile=compile,
        optim="adamw_torch_fused",
        learning_rate=options.learning_rate,
        lr_scheduler_type="constant",
        adam_beta2=0.98,
        weight_decay=options.weight_decay,
        logging_steps=len(batches) // 5,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    collator = transformers.DataCollatorForSeq2Seq(transformers.AutoTokenizer.from_pretrained(folder))
    rows = [row(number) for batch in batches for number in batch]
    run = transformers.Trainer(model, settings, collator, rows, callbacks=[Clock()])
    run.remove_callback(transformers.PrinterCallback)
    run.train()
    return speed(examples, batches, times, warm), [entry["loss"] for entry in run.state.log_history if "loss" in entry]


def batches_of(examples, steps, size):
    """Random batches, and a random few of those that `group_by_length` makes of the corpus, whose first are longest."""
    import torch
    from transformers.trainer_pt_utils import LengthGroupedSampler

    chance = np.random.default_rng(0)
    shuffled = list(chance.choice(len(examples), (steps, size)))
    lengths = np.maximum(*examples.lengths(np.arange(len(examples)))).tolist()
    order = np.array(list(LengthGroupedSampler(size, lengths=lengths, generator=torch.Generator().manual_seed(0))))
    return shuffled, list(chance.choice(order[: len(order) // size * size].reshape(-1, size), steps))


def against_the_trainer(pairs, device, steps, size, compile):
    from phrasemill.nn import exporting

    start, examples, plan = prepared(pairs, device, compile=compile, **PLAIN)
    (shuffled, grouped), warm = batches_of(examples, steps, size), steps // 5
    with tempfile.TemporaryDirectory() as name:
        start.model.cpu()  # An export checks its scores there.
        exporting.to_transformers(start, folder := Path(name))
        start.model.to(device).train()
        our_speed, losses = ours(start, examples, plan.options, shuffled, warm)
        results = {"Phrasemill": (our_speed, np.reshape(losses, (5, -1)).mean(1))}
        results["Trainer, default batching"] = trainer(folder, examples, plan.options, shuffled, warm, False)
        results["Trainer, grouped by length"] = trainer(folder, examples, plan.options, grouped, warm, False)
        if compile:
            results["Trainer, grouped and compiled"] = trainer(folder, examples, plan.options, grouped, warm, True)
    print(f"\nTransformer base, {plan.parameters:,} parameters, {plan.options.precision}, {size} pairs a step\n")
    print_header("Trainer", "Tokens a second", "Phrasemill's ratio", f"Loss over each fifth of {steps} steps")
    for name, (rate, curve) in results.items():
        print_row(name, f"{rate:,.0f}", f"{our_speed / rate:.1f}×", ", ".join(f"{loss:.2f}" for loss in curve))


def character_models(client, data, count):
    """An epoch of the full 80,000 would take the windowed model many minutes on a CPU, at the same speed."""
    dev = client.clean_queries([data / "queries/trec_dev.txt.gz"]).corpus

    def epoch(name, queries):
        corpus = client.clean_queries([data / "queries/trec_train.txt.gz"], {"split.sample": queries}).corpus
        options = {"model": name, "epochs": 1, "evaluate_every": 10**9, "dev_examples": 500}
        return client.train(corpus, options, dev=dev, privacy={"public": True})

    results = {run: epoch(*run) for run in dict.fromkeys([("lstm", 80_000), ("lstm-window", count), ("lstm", count)])}
    speeds = {run: result.tokens_seen / result.seconds for run, result in results.items()}
    print("\nOne epoch\n")
    print_header("Preset", "Queries", "Seconds", "Characters a second", "Ratio", "Dev loss, nats a character")
    for (name, queries), result in results.items():
        print_row(
            name,
            f"{queries:,}",
            f"{result.seconds:.1f}",
            f"{speeds[name, queries]:,.0f}",
            f"{speeds[name, queries] / speeds['lstm-window', count]:.1f}×",
            f"{result.dev_loss.per_character:.2f}",
        )


def architectures(names, pairs, queries, device):
    from phrasemill.training import order, presets

    print("\nEach preset at its own batch size\n")
    print_header("Preset", "Parameters", "Tokens a second")
    for name in names:
        corpus = queries if presets.presets()[name]["task"] == "queries" else pairs
        start, examples, plan = prepared(corpus, device, model=name)
        drawn = order.batches(examples, plan.options.batch_tokens, start.model.pads, 0, order.Cursor())
        batches = [next(drawn)[0] for _ in range(7 if device == "cpu" and plan.parameters > 10**7 else 40)]
        print_row(name, f"{plan.parameters:,}", f"{ours(start, examples, plan.options, batches, 2)[0]:,.0f}")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["trainer", "characters", "architectures", "recurrent"])
    parser.add_argument("--compile", action="store_true", help="compile both sides; on a GPU this is the default")
    given = parser.parse_args()
    if TUNING.items() - os.environ.items():  # The allocator settings of a training process, for both sides.
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | TUNING)
    from phrasemill.core.gpus import choose_device

    device = choose_device().type
    gpu = device == "cuda"
    with tempfile.TemporaryDirectory() as os.environ["PHRASEMILL_HOME"], Client() as client:
        pairs = client.clean_pairs([given.data / "qqp/train.tsv.gz"]).corpus
        if given.only in (None, "trainer"):
            against_the_trainer(pairs, device, *((500, 1024) if gpu else (10, 128)), gpu or given.compile)
        if given.only in (None, "characters"):
            character_models(client, given.data, 80_000 if gpu else 8_000)
        queries = client.clean_queries([given.data / "queries/trec_train.txt.gz"], {"split.sample": 20_000}).corpus
        for part, names in (("architectures", ARCHITECTURES), ("recurrent", RECURRENT)):
            if given.only in (None, part):
                architectures(names, pairs, queries, device)


if __name__ == "__main__":
    main()
