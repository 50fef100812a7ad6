"""Reruns every benchmark, one after another, and keeps what each printed. On two cores this takes hours."""

import subprocess
import sys
import time
from pathlib import Path

from timing import arguments

HERE = Path(__file__).parent
MORE = {
    "cleaning": ["--rows 5000000 --only-log", "--full-size queries pairs"],
    "traffic_io": ["--part cleaning --rows 36000000"],
    "synthesis": ["--part memory"],
}
"""The parts that a script runs only when asked."""
PEERS = {"cleaning": "--datatrove", "scoring": "--mojo-python", "synthesis": "--curator-python"}
"""Peers whose dependencies conflict with Phrasemill's, so each needs a Python of its own."""


def scripts():
    """Whatever takes the folder of corpora is a benchmark."""
    found = (path for path in HERE.glob("*.py") if "arguments(__doc__)" in path.read_text("utf-8"))
    return sorted(path.stem for path in found if path.name != Path(__file__).name)


def run(name, words, out):
    print(heading := f"## {' '.join([f'{name}.py', *words[1:]])}\n", file=out, flush=True)
    print(heading, flush=True)
    command = [sys.executable, HERE / f"{name}.py", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            out.write(line)
    return process.returncode == 0


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=scripts(), default=scripts())
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"), help="gets a file for each script")
    for name, flag in PEERS.items():
        parser.add_argument(flag, dest=name, metavar="PYTHON", help=f"for {name}.py; without it, that peer is left out")
    given = parser.parse_args()
    if not given.data.is_dir():
        parser.error(f"{given.data} is not a folder; docs/benchmarks/data.md lists the corpora that it must hold")
    given.out.mkdir(parents=True, exist_ok=True)
    outcomes = {}
    for name in given.only:
        peer = [PEERS[name], python] if (python := getattr(given, name, None)) else []
        start, runs = time.monotonic(), [[*flags.split(), *peer] for flags in ("", *MORE.get(name, []))]
        with (given.out / f"{name}.md").open("w", encoding="utf-8") as out:
            passed = [run(name, [str(given.data), *flags], out) for flags in runs]
        outcomes[name] = all(passed), time.monotonic() - start
    for name, (passed, seconds) in outcomes.items():
        print(f"{name}: {'done' if passed else 'FAILED'} after {seconds / 60:.1f} minutes")
    return not all(passed for passed, _ in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
