"""A whole synthesis against the mock: what is made, and what is bought."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from phrasemill.client import Client
from phrasemill.core import corpus
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.core.store import Store

PUBLISHED = (
    "You are a helpful AI assistant with extensive linguistic knowledge. "
    "Rewrite the following text to make it simpler and more straightforward."
)


def test_each_source_becomes_a_triplet(client, teacher, questions, groups):
    result = client.synthesize(questions(30), teacher.options())
    assert [(source, sorted(rewrites)) for source, *rewrites in groups(result)] == [
        (f"How do I fix error {n}?", [f"So, how do I fix error {n}?", f"Well, how do I fix error {n}?"])
        for n in range(1, 31)
    ]
    assert (result.sources, result.groups, result.kept, dict(result.rejected)) == (30, 30, 60, {})
    assert (result.spend.requests, result.spend.input_tokens, result.spend.output_tokens) == (60, 1800, 600)
    assert teacher.requests[0] == {
        "model": "mock",
        "max_tokens": 256,
        "messages": [{"role": "system", "content": PUBLISHED}, {"role": "user", "content": "How do I fix error 1?"}],
    }


def test_settings_are_sent_only_when_set(client, teacher, questions):
    client.synthesize(questions(1), teacher.options(temperature=0, top_p=0.5, stop=["\n"], reasoning_effort="low"))
    sent = {name: value for name, value in teacher.requests[0].items() if name not in ("model", "messages")}
    assert sent == {"max_tokens": 256, "temperature": 0, "top_p": 0.5, "stop": ["\n"], "reasoning_effort": "low"}


@pytest.mark.parametrize(
    ("count", "change", "bought"),
    [
        (10, {}, 0),
        (13, {}, 6),
        (10, {"skip_filters": ["names"], "min_rewrites": 2}, 0),
        (10, {"max_sources": 5, "seed": 3}, 0),
        (10, {"max_tokens": 999}, 0),
        (10, {"rewrites": 3}, 10),
        (10, {"model": "other"}, 20),
        (10, {"temperature": 0.1}, 20),
        (10, {"prompt": "Reword this."}, 20),
    ],
)
def test_only_what_is_new_is_bought(client, teacher, questions, count, change, bought):
    client.synthesize(questions(10), teacher.options())
    client.synthesize(questions(count), teacher.options(**change))
    assert len(teacher.requests) == 20 + bought


def test_two_jobs_at_once_do_not_buy_the_same_sources(client, teacher, questions):
    teacher.delay = 0.02
    with ThreadPoolExecutor() as pool:
        results = list(
            pool.map(lambda path: client.synthesize(path, teacher.options()), [questions(40), questions(41)])
        )
    assert [result.groups for result in results] == [40, 41]
    assert len(teacher.requests) == 82


def test_a_cut_reply_names_the_setting_and_is_bought_again_under_a_higher_cap(client, teacher, questions, rejects):
    teacher.script = lambda source, tries, body: (
        teacher.reply("How do I", "length") if "3" in source and body["max_tokens"] < 300 else None
    )
    result = client.synthesize(questions(5), teacher.options())
    assert dict(result.rejected) == {"truncated": 2}
    assert rejects(result)[0]["detail"] == "cut at max_tokens=256; raise max_tokens"
    assert client.synthesize(questions(5), teacher.options(max_tokens=300)).kept == 10
    assert len(teacher.requests) == 12


def test_keeping_nothing_is_an_error_that_names_the_main_reason(client, teacher, questions):
    teacher.script = lambda *_: teacher.reply(None, "length")
    with pytest.raises(CannotProceed, match=r"6 of 6 were rejected as truncated .*raise max_tokens"):
        client.synthesize(questions(3), teacher.options())


def test_an_estimate_sends_nothing_and_knows_what_is_stored(client, teacher, questions):
    client.synthesize(questions(4), teacher.options())
    estimate = client.estimate_synthesis(questions(10), teacher.options(input_price=1, output_price=4))
    expected = estimate.expected
    assert (estimate.sources, estimate.stored, expected.requests, len(teacher.requests)) == (10, 8, 12, 8)
    assert expected.cost == pytest.approx((expected.input_tokens + 4 * expected.output_tokens) / 1e6)
    assert 30 * 12 < expected.input_tokens < 70 * 12


@pytest.mark.parametrize("remote", [False, True])
def test_corpora_are_sources_in_process_and_over_grpc(teacher, serve, remote, monkeypatch):
    store = Store()
    with store.draft() as draft:
        corpus.write_groups(draft / corpus.FILE, [["a red car", "a crimson car"], ["a big dog", "a large dog"]])
        pairs = store.publish(draft, corpus.GROUPS)
    with store.draft() as draft:
        corpus.write_queries(draft / corpus.FILE, ["cheap flights"])
        queries = store.publish(draft, corpus.QUERIES)
    monkeypatch.setenv("PHRASEMILL_TEACHERS", teacher.url)
    with Client(serve("synthesis") if remote else None) as client:
        assert [client.synthesize(each, teacher.options()).groups for each in (pairs, queries)] == [2, 1]
    assert set(teacher.tries) == {"a red car", "a big dog", "cheap flights"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"write_sources": 5}, "either a file"),
        ({"min_rewrites": 3}, "at most rewrites"),
        ({"preset": "few_shot", "prompt": "Reword."}, "either a preset"),
        ({"cap_cost": 1}, "input_price and output_price"),
        ({"skip_filters": ["nouns"]}, "must be one of"),
        ({"max_source_chars": 3}, "2 over_max_source_chars"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent(client, teacher, questions, change, message):
    with pytest.raises(InvalidInput, match=message):
        client.synthesize(questions(2), teacher.options(**change))
    assert not teacher.headers


def test_a_private_log_is_not_sent_to_another_machine(client, teacher, monkeypatch, tmp_path):
    monkeypatch.setattr("phrasemill.synthesis.endpoint.Endpoint.on_this_machine", False)
    (log := tmp_path / "log.txt").write_text("my secret illness\n")
    with pytest.raises(CannotProceed, match="query log is not sent"):
        client.synthesize(client.clean_queries([log]).corpus, teacher.options())
    log.write_text("cheap flights\n")
    client.synthesize(log, teacher.options())
    assert set(teacher.tries) == {"cheap flights"}
