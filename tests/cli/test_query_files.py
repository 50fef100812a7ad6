import csv
import json

from hypothesis import given
from hypothesis import strategies as st

from phrasemill.cli.query_files import FORMATS

queries = st.lists(st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1), min_size=1)


@given(queries)
def test_csv_keeps_the_text_and_no_cell_is_a_formula(texts):
    texts = [*texts, "=1+1", '12" pizza, large']
    cells = [row["query"] for row in csv.DictReader("".join(FORMATS["csv"](texts)).split("\n"))]
    assert all(cell in (text, "'" + text) and cell[0] not in "=+-@" for cell, text in zip(cells, texts, strict=True))


@given(queries)
def test_beir_has_an_id_and_the_text(texts):
    rows = [json.loads(line) for line in FORMATS["beir"](texts)]
    assert [(row["_id"], row["text"]) for row in rows] == [(str(number), text) for number, text in enumerate(texts, 1)]


def test_a_query_cannot_end_its_trec_topic():
    topics = "".join(FORMATS["trec"](["a </top> b", "c"]))
    assert topics.count("</top>") == 2
    assert "<num> Number: 2\n<title> c\n" in topics


def test_a_format_that_needs_a_url_names_the_option_as_set_takes_it(phrasemill):
    ended = phrasemill("generate", "queries@current", "--traffic", 10, "--format", "k6", check=False)
    assert ended.stderr.startswith("error: traffic.files.url must be") and not ended.stdout
