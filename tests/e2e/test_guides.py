"""The commands of docs/guides/, as they are written. Only the data and the recipes' sizes are the test's own."""

import csv
import gzip
import json
import random
import re
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml
from fixtures.manual import DOCS, Reader
from fixtures.models import TINY_TRANSFORMER, made_up_pairs
from fixtures.servers import server_process
from fixtures.stack import everything_up, settings

from phrasemill.text.word_lists import listed_words

pytestmark = pytest.mark.slow

SAVED_REPORTS = Path(__file__).parents[1] / "formats/v1/reports"


def guide(name):
    return (DOCS / "guides" / f"{name}.md").read_text("utf-8")


def shrunk(**sections):
    """Changes to a recipe of the page."""

    def edit(name, text):
        if not name.endswith(".yaml"):
            return text
        recipe = yaml.safe_load(text)
        return yaml.safe_dump(recipe | {key: recipe.get(key, {}) | changes for key, changes in sections.items()})

    return edit


def read_report(folder):
    """Programs read reports, so one has every key that the saved example of its version has."""
    report = json.loads((folder / "report.json").read_text())
    saved = json.loads((SAVED_REPORTS / f"{report['flow']}.json").read_text())
    assert report["format_version"] == saved["format_version"] and not saved.keys() - report.keys()
    return report


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    """`phrasemill up` in a home of its own. Yields that home's variable, and Prefect's."""
    home = {"PHRASEMILL_HOME": str(tmp_path_factory.mktemp("up"))}
    with everything_up(home) as (process, addresses, _):
        yield home, dict(re.findall(r"export (PREFECT_\w+)=(.*)", Path(addresses["env"]).read_text()))
        process.terminate()
        process.wait(60)


def test_a_load_test_file_on_a_schedule(up, tmp_path):
    chance, words = random.Random(0), [word for word in listed_words()[300:360] if word.isalpha()]
    popular, log = words[:5], []
    for row in range(2400):
        query = chance.choice(popular) if row % 4 == 0 else " ".join(chance.sample(words, 3))
        log.append(
            (
                f"u{row // 4}",
                f"2024-05-0{1 + row // 1200} {row // 100 % 12 + 8:02}:{row // 4 % 25:02}:{row % 4}0",
                query,
            )
        )
    (tmp_path / "logs").mkdir()
    for day in range(2):
        with gzip.open(tmp_path / f"logs/day-{day}.csv.gz", "wt", newline="") as file:
            csv.writer(file).writerows([("User ID", "Time", "Search term"), *log[1200 * day :][:1200]])
    quick = shrunk(
        training={"model": "markov", "steps": 1, "shape": {"window": 2}},
        generation={"count": 300},
        traffic={"requests": 2000},
        assessment={"classifier_size": 0},
    )
    reader = Reader(tmp_path, variables=up[0])
    reader.follow(guide("load-test"), quick)

    latest = tmp_path / "out/nightly/latest"
    queries, requests = ((latest / name).read_text().splitlines() for name in ("queries.txt", "traffic.txt"))
    assert len(requests) == 2000 and len(queries) == 300
    assert {query for query, _ in Counter(requests).most_common(5)} == set(popular)
    report = read_report(latest)
    assert report["audit"]["passed"] and report["privacy"]["mode"] == "rules" and report["privacy"]["has_users"]

    strict = "nightly.yaml --set promotion.at_least.copy_rate=1 --every 7d --out out/strict"
    reader.shell(f"phrasemill schedule create strict {strict}")
    failed = reader.shell("! phrasemill schedule trigger strict --wait 2>&1")
    assert re.search("error: the run ended as Failed.*copy_rate is", failed)
    assert len(re.findall("^cleaned ", failed, re.MULTILINE)) == 1 and "Beginning flow run" not in failed


def test_a_small_paraphraser(up, teacher, tmp_path):
    """A mock is the teacher, and a tiny model the student. The made-up rewrites skip the check of faithfulness."""
    rewrites = dict(made_up_pairs(600))
    teacher.script = lambda source, tries, body: rewrites[source]
    with (tmp_path / "utterances.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "intent"), *((source, "find") for source in rewrites)])
    asking = {"base_url": teacher.url, "model": "mock", "faithful": False, "count": 1, "max_tries": 1}
    small = {"training": TINY_TRANSFORMER | {"steps": 200, "shape.dropout": 0}, "generation.faithful": False}
    small |= {"teacher": asking, "scoring": {"metrics": "bleu", "meaning": False}}
    page = (
        guide("paraphraser").replace("--count 4", f"--count 1 {shlex.join(settings(asking))}").replace("got 4", "got 1")
    )
    page = page.replace("--sources utterances.csv", f"--sources utterances.csv {shlex.join(settings(small))}")
    page = page.replace("model --json", "model --json --set faithful=false")
    *_, tried, _, used = Reader(tmp_path, variables=up[1]).follow(page)

    assert len((tmp_path / "more.csv").read_text().splitlines()) == 1 + 600 == 1 + len(teacher.requests)
    (paraphrase,) = json.loads(tried)["paraphrases"]
    assert paraphrase.startswith("Does ") and used == f"transformers: {paraphrase}\nCTranslate2: {paraphrase}\n"
    report = read_report(tmp_path / "out/mine")
    assert [stage["name"] for stage in report["stages"]] == ["the teacher's rewrites"] and report["test_rows"] == 60


def test_another_team_calls_the_evaluation_service(tool, tmp_path):
    if not (stub_tools := Path(sys.prefix) / "protoc").exists():
        pytest.skip("`make proto` has not installed grpcio-tools")
    (tmp_path / "team").symlink_to(stub_tools)
    reader = Reader(tmp_path, [tool("curl"), tool("openssl")])
    before, flags, after = re.split(r"phrasemill serve evaluation --port 7465 (.*)", guide("evaluation-service"))
    reader.follow(before)
    flags = shlex.split(flags.replace("8465", "0").replace("tokens.toml", str(tmp_path / "tokens.toml")))
    with server_process("evaluation", *flags, env={"PHRASEMILL_HOME": tmp_path / "operator"}) as server:
        reader.follow(after.replace("http://127.0.0.1:8465", server.url).replace("127.0.0.1:7465", server.address))
        calls = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [call["caller"] for call in calls if "caller" in call] == ["search-quality"] * 4
