"""Scoring as users call it: the client, gRPC and the command, against sacreBLEU; and a million segments' memory."""

import itertools
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import sacrebleu
import scoring_data
from sacrebleu.significance import PairedTest
from timing import arguments, best_of, print_header, print_row

from phrasemill.client import Client

PHRASEMILL = [sys.executable, "-m", "phrasemill.cli"]
# Beside Prefect, a dependency of sacreBLEU finds redis and loads it. In an environment of its own, it would not.
WITHOUT_REDIS = "import sys; sys.modules['redis'] = None; from sacrebleu.sacrebleu import main; main()"
SACREBLEU = [sys.executable, "-c", WITHOUT_REDIS]
ORIGINALS = {"bleu": sacrebleu.BLEU, "chrf": sacrebleu.CHRF, "ter": sacrebleu.TER}


@contextmanager
def server():
    command = [*PHRASEMILL, "serve", "evaluation", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.stdout.readline().split()[-1].decode(), process
        finally:
            process.terminate()


def peak_megabytes(process):
    """Linux only. The figure from `wait4` would include this process's memory from before the exec."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def write(folder, name, lines):
    (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(folder / name)


def time_calls(local, remote, hypotheses, references):
    print_header("20,000 segments", "sacreBLEU, ms", "Client, ms", "gRPC, ms", "Client's speed-up", "gRPC ÷ client")
    groups = scoring_data.by_segment([references])
    for name, original in ORIGINALS.items():
        slow, _ = best_of(1, lambda: original().corpus_score(hypotheses, [references]))  # noqa: B023
        near, far = (best_of(10, partial(each.score, hypotheses, groups, [name]))[0] for each in (local, remote))
        times = (f"{seconds * 1e3:,.0f}" for seconds in (slow, near, far))
        print_row(name, *times, f"{slow / near:.3g}×", f"{near / far:.2f}")


def time_tests(client, systems, sets):
    pair = {name: systems[name] for name in ("Online-A", "Online-B")}
    print_header("Paired test, BLEU and chrF", "sacreBLEU, ms", "Client, ms", "Speed-up")
    for test, short in (("bootstrap", "bs"), ("randomization", "ar")):
        ours, _ = best_of(3, partial(client.compare, pair, scoring_data.by_segment(sets), ["bleu", "chrf"], test=test))
        metrics = {name: ORIGINALS[name](references=sets) for name in ("bleu", "chrf")}
        slow, _ = best_of(1, lambda: PairedTest(list(pair.items()), metrics, None, short)())  # noqa: B023
        print_row(test, f"{slow * 1e3:,.0f}", f"{ours * 1e3:,.0f}", f"{slow / ours:.0f}×")


def time_command(command):
    """The best of three, or one run if that takes over five seconds."""
    run = partial(subprocess.check_output, command)
    first, _ = best_of(1, run)
    return first if first > 5 else min(first, best_of(2, run)[0])


def time_commands(folder, files):
    print_header("File", "Metrics", "`sacrebleu`, s", "`phrasemill score`, s", "Speed-up")
    for label, (hypotheses, references) in files.items():
        hyp, ref = write(folder, "hyp", hypotheses), write(folder, "ref", references)
        for metrics in (list(ORIGINALS), ["bleu"]):
            slow, fast = (
                time_command([*command, "-m", *metrics])
                for command in ([*SACREBLEU, ref, "-i", hyp], [*PHRASEMILL, "score", hyp, "--ref", ref])
            )
            print_row(label, ", ".join(metrics), f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.1f}×")


def measure_streams(folder, hypotheses, references, remote, process):
    def million(texts):
        return itertools.islice(itertools.cycle(texts), 1_000_000)

    print_header("A million QQP segments; BLEU, chrF and TER", "Seconds", "Peak memory, MB")
    hyp, ref = write(folder, "hyp", million(hypotheses)), write(folder, "ref", million(references))
    for flags in ([], ["--sentence-level"], ["--confidence"]):
        start, peak = time.perf_counter(), 0
        command = [*PHRASEMILL, "score", hyp, "--ref", ref, *flags]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while child.poll() is None:
            peak = max(peak, peak_megabytes(child))
            time.sleep(0.01)
        assert child.returncode == 0
        print_row(f"`{' '.join(['phrasemill score', *flags])}`", f"{time.perf_counter() - start:.1f}", peak)
    seconds, _ = best_of(1, lambda: remote.score(million(hypotheses), million(references)))
    print_row("gRPC; the server's memory", f"{seconds:.1f}", peak_megabytes(process))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--small", action="store_true", help="only the calls and the commands")
    given = parser.parse_args()
    data = given.data
    questions, (duplicates,) = scoring_data.qqp(data)
    systems, references = scoring_data.wmt22(data)
    files = {
        "WMT22, 1,984 lines": (systems["Online-A"], references[0]),
        "QQP, 2,000 lines": (questions[:2000], duplicates[:2000]),
    }
    with server() as (address, process), Client() as local, Client(address) as remote:
        time_calls(local, remote, questions[:20_000], duplicates[:20_000])
        print()
        with tempfile.TemporaryDirectory() as folder:
            time_commands(Path(folder), files)
            if not given.small:
                print()
                time_tests(local, systems, references[:1])
                print()
                measure_streams(Path(folder), questions, duplicates, remote, process)


if __name__ == "__main__":
    main()
