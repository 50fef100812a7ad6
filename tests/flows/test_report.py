"""The parts of a report. e2e/test_flows.py opens those of real runs in a browser."""

from xml.etree import ElementTree

import pytest
from fixtures.browser import print_report, read_report
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.flows.reports import charts, flow_tables, published, report, verdict

MARKUP = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)> {{ 7 * 7 }} &amp;', "w" * 300]
BARE = {
    "flow": "queries",
    "verdict": [{"text": "3 queries.", "tone": "plain"}, {"text": "![a](http://b/c) <b>", "tone": "warn"}],
    "samples": MARKUP,
    "recipe": {"flow": "queries", "generation": {"prefix": MARKUP[0]}},
}


@pytest.mark.slow
def test_a_report_needs_no_figures_and_shows_markup_as_text(browser, tmp_path):
    report.write(BARE, tmp_path)
    text, headings = read_report(browser, tmp_path / "report.html")
    assert headings == ["Samples", "To repeat it"]
    assert all(query in text for query in MARKUP)


@pytest.mark.slow
def test_a_legend_keeps_its_colour_in_print(browser, tmp_path):
    """The grey of `training` is nowhere else as a fill, since a curve of many points has no dots."""
    curve = [{"step": step, "train_loss": 3 - step / 50} for step in range(1, 50)]
    stage = {"name": "lstm", "curve": curve, "options": {}, "model": {"id": "model-1"}, "parameters": 1, "seconds": 1}
    report.write(BARE | {"stages": [stage | {"examples": 1, "examples_seen": 1}]}, tmp_path)
    operations = [
        each for page in print_report(browser, tmp_path / "report.html") for each in page.get_contents().operations
    ]
    fills = {tuple(round(255 * part) for part in operands) for operands, operator in operations if operator == b"rg"}
    assert (0xA9, 0xAF, 0xB8) in fills


def test_the_summary_has_no_sample_and_no_markup():
    assert flow_tables.summary(BARE) == "# 3 queries.\n\n- \\!\\[a\\](http://b/c) \\<b\\>\n"


def score(name, value, copying, **more):
    """The model's own interval is too wide to tell anything, and the paired one is not."""
    intervals = {
        "interval": {"low": 0, "high": 100},
        "difference": {"low": value - copying - 1, "high": value - copying + 1},
    }
    return {"name": name, "score": value, "copy_score": copying, **intervals, **more}


def test_a_paraphraser_is_judged_against_copying_by_the_intervals_of_its_paired_differences():
    scores = {"bleu": score("BLEU", 28, 30, better="higher"), "ter": score("TER", 57, 61, better="lower")}
    scores |= {"meteor": score("METEOR", 34, 33.7, better="higher"), "ibleu": score("iBLEU", 12, 4, better="higher")}
    scores |= {"self_bleu": score("", 48, 100), "copy_rate": score("", 0, 100)}
    headline = verdict.of_paraphrases({"scores": scores, "test_rows": 9, "generation": {"dropped": {}}})[0]
    assert headline == ("Better than copying the input in TER; level with it in METEOR; worse than it in BLEU.", "warn")


@pytest.mark.parametrize(("rows", "chosen", "tone"), [(4, True, "plain"), (500, False, "good")])
def test_the_check_that_chose_the_outputs_earns_no_good_verdict(rows, chosen, tone):
    names = ("faithful", "ibleu", "self_bleu", "copy_rate")
    scores = {name: score(name, 100, 100, better="higher") for name in names}
    generation = {"dropped": {}, "corpus": {"options": {"faithful": chosen}}}
    lines = verdict.of_paraphrases({"scores": scores, "test_rows": rows, "generation": generation})
    assert lines[0].tone == tone and any("too few sentences" in line.text for line in lines) == (rows == 4)


@pytest.mark.parametrize(
    ("rows", "copying", "trained", "test", "comparable"),
    [(5000, 30.1, 139_306, "QQP", True), (5000, 30.1, 20_000, "QQP", False), (5000, 18.37, 118_287, "MSCOCO", True),
     (1700, 30.1, 139_306, "QQP", False), (5000, 39.5, 139_306, "QQP", False)],
)  # fmt: skip
def test_published_figures_are_comparable_only_on_their_data(rows, copying, trained, test, comparable):
    figures = {"test_rows": rows, "scores": {"bleu": {"copy_score": copying}}, "cleaning": [{"kept": trained}, {}]}
    beside = published.beside_paraphrases(figures)
    assert beside["comparable"] == comparable and beside["source"].endswith(test)


@given(
    st.lists(st.lists(st.floats(1e-9, 1), min_size=1, max_size=8), min_size=1, max_size=3), st.booleans(), st.booleans()
)
def test_a_chart_is_a_document_with_every_value_inside_it_and_written_out(series, is_bars, is_log):
    named, labels = dict(zip(["generated", "real", "head"], series, strict=False)), ["<"] * max(map(len, series))
    chart = charts.Chart("A & B", "rank", labels, named, is_bars=is_bars, is_log=is_log)
    laid, texts = charts.layout(chart), list(ElementTree.fromstring(report.svg(chart)).itertext())
    assert all(
        laid["left"] < x < laid["right"] and 30 < y <= laid["bottom"]
        for each in laid["series"]
        for x, y in each["points"]
    )
    assert all(f"{value:.1%}" in texts for values in series for value in values)


@pytest.mark.parametrize(
    ("selected_by", "model", "marks"),
    [([], "lstm", ["independent"] * 2), (["characters"], "a/b@main", ["used by selection", "used by generation"])],
)
def test_a_judge_is_marked_if_its_features_made_the_queries(selected_by, model, marks):
    judges = [
        {"name": "characters", "figure": "x", "model": ""},
        {"name": "language_model", "figure": "y", "model": "a/b"},
    ]
    figure = {"description": "", "generated": 0.5, "held_out": 0.5, "is_share": False, "flagged": False}
    assessed = {"judges": judges, "figures": [figure | {"name": name} for name in ("x", "y", "worst_auc")]}
    figures = {
        "assessment": assessed | {"held_out_count": 9, "generated_count": 9, "findings": []},
        "generation": {"selected_by": selected_by, "corpus": {"counts": {"rows": 9}}},
        "stages": [{"options": {"model": model}}],
        "published": published.beside_queries(),
    }
    assert [row[-1]["text"] for row in flow_tables.by_name(figures)["judges"]["rows"]] == marks
    assert any("flatters" in line.text for line in verdict.of_queries(figures)) == bool(selected_by)


@given(st.lists(st.none() | st.floats(0, 1e4), max_size=8))
def test_every_loss_lies_inside_its_chart(losses):
    chart = charts.losses([{"step": 7 * at, "train_loss": loss} for at, loss in enumerate(losses, 1)])
    points = chart["lines"]["train"] if chart else []
    assert len(points) == sum(loss is not None for loss in losses)
    assert all(0 <= x <= 100 and 0 <= y <= 100 for x, y in points)
