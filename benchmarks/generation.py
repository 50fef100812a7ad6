"""Generation speed, with the same weights on both sides. It runs on a GPU if there is one.

The models are trained first, as jobs under PHRASEMILL_HOME, so a second run goes straight to the timing.
"""

import itertools
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from timing import arguments, best_of, print_header, print_row

from phrasemill.client import Client
from phrasemill.core import corpus
from phrasemill.core.store import Store

ALIKE = {"steps": 400, "learning_rate": 0.001, "warmup_steps": 60, "schedule": "linear", "shape.vocabulary": 8000}
UNFILTERED = {"public": True, "distinct": False, "temperature": 1, "top_p": 1}
TOP_K = 40
NEEDS = {
    "streaming": ["lstm"],
    "beam": ["transformer", "fast"],
    "sampling": ["distilgpt2"],
    "characters": ["lstm", "lstm-window"],
    "callers": [],
}


def train(client, data, name):
    if name in ("distilgpt2", "lstm", "lstm-window"):
        cleaned = client.clean_queries([data / "queries/trec_train.txt.gz"])
        steps = {"distilgpt2": 40, "lstm": 1000, "lstm-window": 1000}[name]
        return client.train(cleaned.corpus, {"model": name, "steps": steps}, privacy={"public": True}).model
    cleaned = client.clean_pairs([data / "qqp/train.tsv.gz"], exclude_pairs=[data / "qqp/bimpm_dev.tsv.gz"])
    options = {"steps": 40} if name == "bart" else {**ALIKE, "average": 1}
    return client.train(cleaned.corpus, {"model": name, **options}).model


def peers(client, model, kind):
    """The exported model in `transformers`, in each precision."""
    import torch
    import transformers

    folder = Store().folder(client.export(model, {"public": True}).id)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    for dtype in (torch.float32, torch.bfloat16):
        network = getattr(transformers, kind).from_pretrained(folder, dtype=dtype).to(device)
        yield str(dtype).removeprefix("torch."), network, transformers.AutoTokenizer.from_pretrained(folder)


def beam_search(client, models, rows, scale):
    sources, references = [row[0] for row in rows], [row[1:] for row in rows]
    ordered, results = sorted(range(len(rows)), key=lambda index: len(sources[index])), {}

    def generate(network, tokenizer, size):
        texts = {}
        for first in range(0, len(rows), size):
            part = ordered[first : first + size]
            inputs = tokenizer([sources[index] for index in part], padding=True, return_tensors="pt").to(network.device)
            outputs = network.generate(**inputs, num_beams=4, max_new_tokens=2 * inputs.input_ids.shape[1] + 24)
            texts.update(zip(part, tokenizer.batch_decode(outputs, skip_special_tokens=True), strict=True))
        return [texts[index].strip() for index in range(len(rows))]

    def paraphrase(model, precision):
        options = {"precision": precision, "allow_copy": True, "novelty": 0, "faithful": False, "by_sentence": False}
        client.paraphrase(model, sources[:2], options)
        return best_of(2, lambda: [(texts or [""])[0] for texts in client.paraphrase(model, sources, options)])

    for (precision, *peer), size in itertools.product(
        peers(client, models["transformer"], "AutoModelForSeq2SeqLM"), (16, 64)
    ):
        results[f"base: `generate`, {precision}, batches of {size * scale}"] = best_of(
            1, lambda p=peer, s=size: generate(*p, s * scale)
        )
    fastest, exact = min(seconds for seconds, _ in results.values()), next(iter(results.values()))[1]
    for precision in ("float32", "bfloat16", "int8"):
        results[f"base: Phrasemill, {precision}"] = paraphrase(models["transformer"], precision)
    results["fast: Phrasemill, int8"] = paraphrase(models["fast"], "int8")
    print(f"\nBeam 4 on {len(rows)} QQP dev questions\n")
    print_header("Model and tool", "Sentences a second", "Ratio to the best `generate`", "BLEU", "Same text as float32")
    for name, (seconds, texts) in results.items():
        bleu = client.score(texts, references, ["bleu"])["bleu"].score
        same = "" if name.startswith("fast") else f"{statistics.fmean(map(str.__eq__, texts, exact)):.0%}"
        print_row(name, f"{len(rows) / seconds:.0f}", f"{fastest / seconds:.1f}×", f"{bleu:.1f}", same)


def sampling(client, model, count, sizes):
    """The samples of each tool at its best."""
    import torch

    def generate(network, tokenizer, size):
        start = torch.full((size, 1), tokenizer.bos_token_id, device=network.device)
        settings = {"do_sample": True, "top_k": TOP_K, "max_new_tokens": 95, "pad_token_id": tokenizer.eos_token_id}
        batches = (
            network.generate(start, attention_mask=torch.ones_like(start), **settings) for _ in range(count // size)
        )
        return [text.strip() for batch in batches for text in tokenizer.batch_decode(batch, skip_special_tokens=True)]

    torch.manual_seed(0)
    results = {}
    for (precision, *peer), size in itertools.product(peers(client, model, "AutoModelForCausalLM"), sizes):
        results[f"`generate`, {precision}, batches of {size}"] = best_of(1, lambda p=peer, s=size: generate(*p, s))
    best = min(results, key=lambda name: results[name][0])
    list(client.generate(model, 2, UNFILTERED))
    results["Phrasemill"] = best_of(2, lambda: list(client.generate(model, count, UNFILTERED | {"top_k": TOP_K})))
    print(f"\nSampling {count:,} queries from distilgpt2, top-k {TOP_K}\n")
    print_header("Tool", "Queries a second", "Ratio to the best `generate`")
    for name, (seconds, _) in results.items():
        print_row(name, f"{count / seconds:.0f}", f"{results[best][0] / seconds:.1f}×")
    return {name: results[name][1] for name in (best, "Phrasemill")}


def sampling_losses(client, model, samples):
    """The samples' loss is noisy. The mean loss of a sampler's next token, after the same prefixes, is not."""
    import torch
    import transformers

    from phrasemill.core.gpus import choose_device
    from phrasemill.nn.batch import Batch, Sequences
    from phrasemill.nn.devices import choose_precision
    from phrasemill.nn.saved import SavedModel

    judge, rounded = (SavedModel.load(Store().folder(model.id)) for _ in range(2))

    def batch_of(texts):
        return Batch.of(None, Sequences.of(judge.tokenizer.encode(texts)), judge.tokenizer.special.start)

    def measured(texts):
        sums, lengths = [], []
        for first in range(0, len(texts), 128):
            batch = batch_of(texts[first : first + 128])
            losses = torch.nn.functional.cross_entropy(judge.model(batch), batch.labels, reduction="none")
            sums += [each.sum() for each in losses.split(batch.inputs.lengths.tolist())]
            lengths += batch.inputs.lengths.tolist()
        sums, lengths = torch.tensor(sums), torch.tensor(lengths)
        loss = sums.sum() / lengths.sum()
        return f"{loss:.2f} ± {(sums - loss * lengths).norm() / lengths.sum():.2f}"

    def expected(name, scores, loss=""):
        chances = scores.float().softmax(-1)
        print_row(name, loss, f"{-(chances * logs).sum(1).mean():.3f}", f"{(chances > 0).sum(1).float().mean():.1f}")

    print("\nLosses in float32, nats a token\n")
    print_header("Tool", "Of its samples, with a standard error", "Expected of the next token", "Tokens drawn from")
    with torch.no_grad():
        prefixes = batch_of([text for texts in samples.values() for text in texts[:64]])
        logs, (best, ours) = judge.model(prefixes).log_softmax(-1), samples
        for precision, network, _ in peers(client, model, "AutoModelForCausalLM"):
            padded = prefixes.inputs.pad(prefixes.inputs.tokens).to(network.device)
            scores = prefixes.inputs.unpad(network(padded).logits.cpu())
            loss = measured(samples[best]) if f", {precision}," in best else ""
            expected(f"`generate`, {precision}", transformers.TopKLogitsWarper(TOP_K)(None, scores), loss)
        scores = rounded.model.to(choose_precision("auto", choose_device()))(prefixes)
        values, tokens = scores.topk(TOP_K)
        expected(ours, torch.full_like(scores, -torch.inf).scatter(1, tokens, values), measured(samples[ours]))


def characters(client, models, scale):
    """The models take turns of about equal time, so that both meet the same machine."""
    runs = {"lstm": [], "lstm-window": []}
    for name in runs:
        list(client.generate(models[name], 2, UNFILTERED))
    for name, count in 3 * [("lstm", 80_000 * scale), ("lstm-window", 4_000 * scale)]:
        seconds, texts = best_of(1, lambda n=name, c=count: list(client.generate(models[n], c, UNFILTERED)))
        runs[name].append((sum(len(text) + 1 for text in texts) / seconds, count / seconds))
    print("\nSampling from the character models\n")
    print_header("Model", "Characters a second", "Queries a second")
    for name, rates in runs.items():
        print_row(name, *(f"{rate:,.0f}" for rate in max(rates)))


def callers(name, model, sources):
    command = [sys.executable, "-m", "phrasemill.cli", "serve", "generation", "--port", "0"]
    print(f"\nOne sentence a call, over gRPC, {name}\n")
    print_header("Callers", "Calls a second", "p50, ms", "p99, ms")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with Client(server.stdout.readline().split()[-1]) as remote:
                options = {"faithful": False}
                remote.paraphrase(model, sources[:1], options)
                for count, texts in ((1, sources[::4]), (32, sources * 2)):
                    began = time.perf_counter()
                    with ThreadPoolExecutor(count) as pool:
                        times = list(
                            pool.map(
                                lambda text: best_of(1, lambda: remote.paraphrase(model, [text], options))[0], texts
                            )
                        )
                    cuts = statistics.quantiles(times, n=100, method="inclusive")
                    print_row(
                        count,
                        f"{len(texts) / (time.perf_counter() - began):.1f}",
                        *(f"{1000 * cuts[at]:.0f}" for at in (49, 98)),
                    )
        finally:
            server.terminate()


def streaming(model):
    command = [sys.executable, "-m", "phrasemill.cli", "generate", model.id, "--count", "1000000"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        lines = sum(1 for _ in process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - began
    print(f"\n`phrasemill generate`: {lines:,} queries in {seconds:.0f} s, peak {usage.ru_maxrss / 1024:.0f} MB")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=NEEDS, default=list(NEEDS))
    parser.add_argument(
        "--paraphraser", choices=["bart", "transformer", "fast"], default="bart", help="for the callers"
    )
    given = parser.parse_args()
    parts, needs = given.only, NEEDS | {"callers": [given.paraphraser]}
    with Client() as client:
        models = {name: train(client, given.data, name) for part in parts for name in needs[part]}
        if "streaming" in parts:  # First, since a child's peak memory starts at its parent's.
            streaming(models["lstm"])
        import torch

        scale = 8 if torch.cuda.is_available() else 1
        with client.opened(
            client.clean_pairs([given.data / "qqp/bimpm_dev.tsv.gz"], {"test_set": True}).corpus
        ) as folder:
            rows = next(corpus.read_groups(folder / corpus.FILE))[: 256 * scale]
        if "beam" in parts:
            beam_search(client, models, rows, scale)
        if "sampling" in parts:
            samples = sampling(client, models["distilgpt2"], 512 * scale, (32 * scale, 128 * scale))
            sampling_losses(client, models["distilgpt2"], samples)
        if "characters" in parts:
            characters(client, models, scale)
        if "callers" in parts:
            callers(given.paraphraser, models[given.paraphraser], [row[0] for row in rows])


if __name__ == "__main__":
    main()
