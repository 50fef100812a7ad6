"""Every command, client method and RPC, on a tiny input, a usual one and one ten times larger.

The models are tiny, so the times show what Phrasemill adds to a model's own work. The texts are Flickr30k's captions
and TREC's test queries, and the logs of searches are those of traffic_log.py. Each figure is one run. Commands are
timed from start to exit; clients and servers are warm. It fails if a command or an RPC is left out.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections import defaultdict
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path

import click
from google.protobuf import descriptor_pool
from timing import arguments, best_of, print_header, print_row
from traffic_log import write_log

from phrasemill.cli.main import cli
from phrasemill.client import Client, traffic_files, wiring
from phrasemill.core import spending
from phrasemill.core.lines import read_lines
from phrasemill.core.store import Store
from phrasemill.v1.generation_pb2 import ParaphraseCorpusRequest
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.traffic_generation_pb2 import GenerateTrafficCorpusRequest

COMMAND = [sys.executable, "-m", "phrasemill.cli"]
SIZES = (10, 1_000, 10_000)
FEW = (5, 50, 500)
LOGS = (300, 1_000, 10_000)
REQUESTS = (1_000, 100_000, 1_000_000)
WARM_UP = 20
SAMPLED = 2_000
"""Of the traffic's tail. The rest are splices, so that the model's own time stays small."""
URL = "http://localhost/search?q={query}"
NO_CLASSIFIER = {"classifier_size": 0}
MARKOV = "--public --model markov --steps 1"
ELSEWHERE = {"demo", "data fetch", "schedule work", "schedule execute"}
"""The demo is in flows.py, a download is bound by its network, and `schedule trigger --wait` times the other two."""


class Table:
    def __init__(self):
        self.seconds, self.sizes, self.commands = defaultdict(list), {}, set()

    def time(self, way, work, size, call):
        seconds, result = best_of(1, call)
        if size != WARM_UP:
            self.seconds[work, way].append(seconds)
            self.sizes.setdefault(work, {})[size] = None
        return result

    def command(self, home, work, size, line):
        self.commands |= {" ".join(line.split()[:words]) for words in (1, 2)}
        how = {
            "env": os.environ | {"PHRASEMILL_HOME": str(Path(home).absolute())},
            "capture_output": True,
            "text": True,
        }
        done = self.time("command", work, size, partial(subprocess.run, [*COMMAND, *line.split()], **how))
        assert done.returncode == 0, done.stderr
        return done.stdout

    def print(self):
        ways = {"command": "Command", "embedded": "Embedded client", "grpc": "Client over gRPC"}
        print_header("Work", "Sizes", *(f"{name}, ms" for name in ways.values()))
        for work, sizes in self.sizes.items():
            cells = (" / ".join(_milliseconds(each) for each in self.seconds[work, way]) for way in ways)
            print_row(work, " / ".join(f"{size:,}" for size in sizes if size), *cells)


def _milliseconds(seconds):
    return f"{seconds * 1e3:.1f}" if seconds < 0.01 else f"{float(f'{seconds * 1e3:.3g}'):,.0f}"


def prepare(data, models):
    """Writes each input at each size, and trains the three models on other texts."""
    queries, real = (list(read_lines(data / f"queries/trec_{split}.txt.gz")) for split in ("test", "train"))
    rows = [line.split("\t")[:2] for line in read_lines(data / "flickr30k/train.tsv.gz")]
    pairs, (first, second) = list(map("\t".join, rows)), zip(*rows, strict=True)
    columns = {"log": queries, "real": real, "train": real[::-1], "pairs": pairs, "first": first, "second": second}
    for (name, texts), size in itertools.product(columns.items(), {*SIZES, *FEW, *LOGS, WARM_UP}):
        chosen = texts[size : 2 * size] if name in ("first", "second") else texts[:size]  # Or replies would be reused.
        Path(f"{name}{size}.{'tsv' if name == 'pairs' else 'txt'}").write_text("\n".join(chosen) + "\n", "utf-8")
    Path("lesson.tsv").write_text("\n".join(pairs[-5000:]) + "\n", "utf-8")
    for size in (WARM_UP, *REQUESTS):
        write_log(f"searches{size}.tsv", size)
    models.mkdir(exist_ok=True)
    lessons = {
        "query-model": "train10000.txt --public --model lstm --steps 150 --set shape.layers=1",
        "traffic-model": f"searches{REQUESTS[1]}.tsv --model lstm --steps 150 --set shape.layers=1",
        "paraphraser": "lesson.tsv --model transformer-tiny --steps 150",
    }
    for name, flags in lessons.items():
        if not (models / name).exists():
            Table().command("lessons", "", 0, f"train {flags} --out {name}")
            shutil.move(name, models / name)
        Path(name).symlink_to(models / name)


def time_commands(table, teacher):
    run = partial(table.command, "commands")
    for size in SIZES:
        run("Clean queries", size, f"clean queries log{size}.txt --out made.txt")
        run("Clean pairs", size, f"clean pairs pairs{size}.tsv --out made.tsv")
        run("Train, one update", size, f"train log{size}.txt {MARKOV} --out model{size}")
        run("Generate", size, f"generate query-model --count {size}")
        run("Score", size, f"score first{size}.txt --ref second{size}.txt")
        run("Compare two systems", size, f"score first{size}.txt second{size}.txt --ref second{size}.txt")
        lists = f"log{size}.txt --real real{size}.txt --train train{size}.txt"
        run("Assess, without the classifier", size, f"assess {lists} --set classifier_size=0")
        run("Create a review", size, f"review create log{size}.txt real{size}.txt --size {size // 10} --out r{size}")
        Path("marks.csv").write_text(rated(Path(f"r{size}/review.csv").read_text("utf-8-sig")), "utf-8")
        run("Tally a review", size, f"review tally r{size} marks.csv")
    run(
        "Paraphrase, with the first conversion",
        FEW[0],
        f"paraphrase paraphraser first{FEW[0]}.txt --set faithful=false",
    )
    asking = f"--base-url {teacher} --model mock"
    for size in FEW:
        flags = f"{asking} --set min_similarity=0"
        run("Estimate a synthesis", size, f"synthesize first{size}.txt {flags} --estimate")
        run("Synthesize", size, f"synthesize first{size}.txt {flags} --out made.tsv")
        run("Paraphrase", size, f"paraphrase paraphraser first{size}.txt --set faithful=false")
        run("Augment, with the check", size, f"augment second{size}.txt --count 1 {asking} --out made.txt")
        run("Score faithfulness", size, f"score first{size}.txt --source second{size}.txt -m faithful")
    run("Export", 0, "export paraphraser --out exported")
    for size in REQUESTS:
        run("Clean a log's last days", size, f"clean queries searches{size}.tsv --set last_days=7 --out made.txt")
        traffic = f"generate traffic-model --traffic {size} --set traffic.max_sampled={SAMPLED}"
        Path("traffic.csv").write_text(run("Generate traffic", size, f"{traffic} --format csv"), "utf-8")
        run("Assess traffic", size, f"assess traffic.csv --real searches{size}.tsv --traffic")


def rated(sheet):
    return re.sub(r",,,(?=\r?\n)", ",good,benchmark,model", sheet)


def time_calls(table, way, client, teacher):
    generator, paraphraser = client.load_model("query-model"), client.load_model("paraphraser")
    for size in (WARM_UP, *SIZES):

        def timed(work, method, *given, size=size, **named):
            return table.time(way, work, size, partial(method, *given, **named))

        log, real, train, first, second = (
            list(read_lines(f"{name}{size}.txt")) for name in ("log", "real", "train", "first", "second")
        )
        corpus = timed("Clean queries", client.clean_queries, f"log{size}.txt").corpus
        timed("Clean pairs", client.clean_pairs, f"pairs{size}.tsv")
        timed("Save a corpus", client.save_corpus, corpus, "made.txt")
        timed("Read a corpus's rows", list, client.rows(corpus))
        timed("Download a corpus", client.download, corpus, f"downloaded-{way}")
        timed("Upload a file", client.provide, "cleaning", f"second{size}.txt")
        timed("Generate", list, client.generate(generator, size))
        made = timed("Generate a corpus", client.generate_corpus, generator, {"count": size}).corpus
        timed("Score", client.score, first, second)
        timed("Compare two systems", client.compare, {"first": first, "second": second}, second)
        timed("Assess, without the classifier", client.assess, log, real, train=train, options=NO_CLASSIFIER)
        timed("Audit", client.audit, log, train, real)
        held_out = client.clean_queries(f"real{size}.txt").corpus
        timed("Assess corpora, as a job", client.assess_corpus, made, held_out, corpus, NO_CLASSIFIER)
        review = timed("Create a review", client.create_review, {"a": log, "b": real}, options={"size": size // 10})
        timed("Tally a review", client.tally_review, review.key, {"marks": rated(review.sheet)})
        if size == SIZES[1] and way == "grpc":  # It starts the same child process as the command does.
            trained = timed("Train, one update", client.train, corpus, {"model": "markov", "steps": 1})
            timed("Audit corpora, as a job", client.audit_corpus, made, corpus, held_out, trained)
    options = {"base_url": teacher, "model": "mock", "min_similarity": 0}
    for size in (WARM_UP, *FEW):
        timed = partial(timed, size=size)
        test = client.clean_pairs(f"pairs{size}.tsv", {"test_set": True}).corpus
        timed("Estimate a synthesis", client.estimate_synthesis, f"first{size}.txt", options)
        timed("Synthesize", client.synthesize, f"first{size}.txt", options)
        timed("Paraphrase", client.paraphrase, paraphraser, list(read_lines(f"first{size}.txt")))
        made = timed("Paraphrase a corpus", client.paraphrase_corpus, paraphraser, test, {"faithful": False}).corpus
        timed("Score corpora, as a job", client.score_corpus, made, test, {"meaning": False})
        timed("Compare corpora, as a job", client.compare_corpora, test, made, test, {"meaning": False})
        asking = {"base_url": teacher, "model": "mock"}
        timed("Augment, with the check", client.augment, f"second{size}.txt", "made.txt", 1, options=asking)
        first, second = (list(read_lines(f"{name}{size}.txt")) for name in ("first", "second"))
        timed("Score faithfulness", client.score, first, None, ["faithful"], sources=second)
    timed("Export", client.export, paraphraser, size=0)
    timed("Import a model of `transformers`", client.load_paraphraser, Path("exported"), size=0)
    timed("Check a teacher's address", client.check_teacher_address, teacher, size=0)
    timed("Check training options", client.check_training, {"model": "lstm"}, size=0)
    request = ParaphraseCorpusRequest(model=client.load_model(paraphraser), corpus=test.id)
    timed("Find a finished job", client.find_job, "generation", request, size=0)


def time_traffic(table, way, client):
    model = client.load_model("traffic-model")
    for size in (WARM_UP, *REQUESTS):

        def timed(work, method, *given, size=size):
            return table.time(way, work, size, partial(method, *given))

        def as_a_job(request):
            return client.wait("generation", client.start_job("generation", request)).traffic.corpus

        log, traffic = f"searches{size}.tsv", {"requests": size, "max_sampled": SAMPLED}
        timed("Clean a log's last days", client.clean_queries, log, {"last_days": 7})
        real = timed("Clean a log into searches", client.clean_queries, log, {"searches": True}).searches
        frames = timed("Generate traffic", list, client.generate_traffic(model, traffic))
        made = timed("Generate traffic, as a job", as_a_job, GenerateTrafficCorpusRequest(model=model, traffic=traffic))
        timed("Assess traffic", client.assess_traffic, made, real)
        for name in traffic_files.FILES if way == "embedded" else []:  # No service has a part in it.
            with Path("written").open("wb") as file:
                options = {"url": URL} if name in traffic_files.TEMPLATED else {}
                timed(f"Write traffic as `{name}`", traffic_files.write_stream, frames, file, name, options)


def time_housekeeping(table, home, clients):
    """The size is the number of files in the store, beside the other artifacts."""
    client, run, added = clients["embedded"], partial(table.command, home), []
    model, job = client.load_model("query-model"), client.jobs("cleaning")[0]
    for size in FEW:
        while len(added) < size:
            Path("filler").write_text(f"{size} {len(added)}")
            added.append(client.provide("cleaning", "filler"))
        rows = {
            "List the store": ("data list", lambda each: each.artifacts()),
            "Show an artifact": (f"data show {model}", lambda each: each.locate(model)),
            "Remove an artifact": (f"data remove {added.pop()}", lambda each: each.remove(added.pop())),
            "Prune": ("prune", lambda each: each.prune("cleaning")),
            "Prune a kind": ("prune --kind file", lambda each: each.prune_artifacts(["file"], 7)),
        }
        for work, (line, call) in rows.items():
            run(work, size, line)
            for way, each in clients.items():
                table.time(way, work, size, partial(call, each))
    run("Save a model", 0, f"data save {model} --out saved")
    for ledger in ("command", *clients):
        spending.record(Store(), PrivacyOptions(ledger=ledger, epsilon=1, delta=1e-7))
    rows = {
        "Erase a ledger": ("data erase-ledger command", lambda way, each: each.erase_ledger(way)),
        "Set a name": (f"data name a@command {model}", lambda way, each: each.set_name(f"a@{way}", model)),
        "List names": ("data names", lambda way, each: each.names()),
        "Remove a name": ("data unname a@command", lambda way, each: each.remove_name(f"a@{way}")),
        "List jobs": ("jobs list", lambda way, each: each.jobs("cleaning")),
        "Watch a finished job": (f"jobs watch {job.id}", lambda way, each: each.wait("cleaning", job)),
        "Cancel a job": (
            f"jobs cancel {job.id}",
            lambda way, each: each.job("cleaning", each.cancel("cleaning", job.id).id),
        ),
    }
    for work, (line, call) in rows.items():
        run(work, 0, line)
        for way, each in clients.items():
            table.time(way, work, 0, partial(call, way, each))


def time_flows(table, home):
    """With the services and the Prefect of `up`. Those of flows.py start their own."""
    run = partial(table.command, home)
    flags = f"{MARKOV} --count 100 --set assessment.classifier_size=0"
    for size in LOGS:
        run("Run the query flow", size, f"run queries --input log{size}.txt {flags} --out run{size}")
    run("Create a schedule", 0, f"schedule create one queries --input log{size}.txt {flags} --every 7d --out scheduled")
    run("Trigger a finished run again, and wait", 0, "schedule trigger one --wait")
    run("List schedules", 0, "schedule list")
    run("Remove a schedule", 0, "schedule remove one")


def commands(group=cli, path=()):
    for name in group.list_commands(context := click.Context(group)):
        command = group.get_command(context, name)
        yield from commands(command, (*path, name)) if isinstance(command, click.Group) else [" ".join((*path, name))]


def time_help():
    seconds = {
        name: best_of(1, partial(subprocess.check_output, [*COMMAND, *name.split(), "--help"]))[0]
        for name in ["", *commands()]
    }
    slowest, middle = max(seconds, key=seconds.get), sorted(seconds.values())[len(seconds) // 2]
    print(f"`--help` of {len(seconds)} commands: median {middle:.2f} s, most {seconds[slowest]:.2f} s ({slowest})\n")


@contextmanager
def started(*words, **variables):
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=os.environ | variables, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


def uncalled(addresses):
    """The RPCs that the servers' metrics do not show."""
    opener, pool = urllib.request.build_opener(urllib.request.ProxyHandler({})), descriptor_pool.Default()
    pages = "".join(opener.open(f"{addresses[name]['http']}/metrics").read().decode() for name in wiring.SERVICES)
    names = [*map(str.title, wiring.SERVICES), "Traffic", "CorpusEvaluation", "Job", "Artifact"]
    services = (pool.FindServiceByName(f"phrasemill.v1.{name}Service") for name in names)
    return [
        rpc.name for service in services for rpc in service.methods if f'code="OK",method="{rpc.name}"' not in pages
    ]


def measure():
    table, home = Table(), str(Path("servers").absolute())
    time_help()
    with ExitStack() as stack:
        stack.callback(table.print)
        mock = started(sys.executable, Path(__file__).with_name("synthesis_mock.py"), "0")
        teacher = stack.enter_context(mock).readline().strip()
        time_commands(table, teacher)
        os.environ["PHRASEMILL_HOME"] = str(Path("embedded").absolute())
        with Client() as client:
            time_calls(table, "embedded", client, teacher)
            time_traffic(table, "embedded", client)

        os.environ["PHRASEMILL_HOME"] = home
        with started(*COMMAND, "serve", "evaluation", "--port=0") as output:
            table.time("command", "Start the evaluation server", 0, output.readline)
        up = stack.enter_context(
            started(*COMMAND, "up", "--json", "--port=0", "--prefect-port=0", PHRASEMILL_TEACHERS=teacher)
        )
        lines = table.time("command", "Start everything with `up`", 0, lambda: [*itertools.takewhile("}\n".__ne__, up)])
        addresses = json.loads("".join(lines) + "}")
        remote = stack.enter_context(Client({name: addresses[name]["grpc"] for name in wiring.SERVICES}))
        time_calls(table, "grpc", remote, teacher)
        time_traffic(table, "grpc", remote)
        time_housekeeping(table, home, {"embedded": stack.enter_context(Client()), "grpc": remote})
        os.environ.update(re.findall(r"export (\w+)=(.*)", Path(addresses["env"]).read_text()))
        time_flows(table, home)
        missing = [*uncalled(addresses), *set(commands()) - table.commands - ELSEWHERE - {"serve", "up"}]
    assert not missing, f"not timed: {missing}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--models", type=Path, help="a folder in which to keep the three models between runs")
    parser.add_argument("--prepare", action="store_true", help="only train them")
    given = parser.parse_args()
    data, kept = given.data.absolute(), given.models and given.models.absolute()
    for name in [name for name in os.environ if name.startswith(("PHRASEMILL_", "PREFECT_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(data, kept or Path(folder, "models"))
        if not given.prepare:
            measure()


if __name__ == "__main__":
    main()
