import re
import statistics
import unicodedata
import zlib

import pytest
from fixtures.models import TINY_LSTM, made_up_queries, new_workspace, train_here

from phrasemill.core import corpus, options
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.text.word_lists import listed_words
from phrasemill.training.privacy import corpora
from phrasemill.v1.privacy_pb2 import PrivacyOptions

LOG = ["divorce of Zörblätt", "zörblätt's pin 48-2716", "CALL 202 555 0147", "maps of 1999", "best  boats"]


def protected(tmp_path, rows, **chosen):
    corpus.write_queries(tmp_path / "log", rows)
    result = corpora.write(tmp_path / "log", None, options.resolve(options.build(PrivacyOptions, chosen)), 0, tmp_path)
    return result, [text for batch in corpus.read_groups(tmp_path / corpus.FILE) for (text,) in batch]


def test_personal_rows_go_and_rare_words_get_stand_ins(tmp_path):
    result, texts = protected(tmp_path, LOG)
    assert (dict(result.left_out), result.replaced_words) == ({"personal": 1}, 3)
    shapes = [r"divorce of [a-z]+", r"[a-z]+ pin \d\d-\d{4}", "maps of 1999", "best  boats"]
    assert [sum(bool(re.fullmatch(shape, text)) for text in texts) for shape in shapes] == [1] * 4
    assert not re.search("rbl|2716", " ".join(texts))
    assert protected(tmp_path, LOG[::-1])[1] == texts


def test_another_script_keeps_its_own_letters(tmp_path):
    texts = protected(tmp_path, [*(f"날씨 {n}" for n in range(10, 40)), "김철수 날씨", "北京zorblatt天气"])[1]
    assert "날씨 10" in texts and not re.search("김철수|zorblatt", "".join(texts))
    assert sum(bool(re.fullmatch("北京[a-z]+天气", text)) for text in texts) == 1
    assert sum(bool(re.fullmatch("[날씨]+ 날씨", text)) for text in texts) == 1


def test_a_korean_name_gains_no_support_from_the_syllables_that_were_composed_after_it(tmp_path):
    rest = "이혼 소송 재산 분할 변호사 상담 비용 양육권 판결 법원 일정 검색 방법 안내"
    letters = unicodedata.normalize("NFD", rest)
    rows = [f"곽두팔 {unicodedata.normalize('NFC', letters[:end])}".strip() for end in range(1, len(letters) + 1)]
    assert "곽두팔" not in " ".join(protected(tmp_path, sorted(set(rows)))[1])


def test_a_name_gains_no_support_from_the_keystrokes_that_were_typed_in_front_of_it(tmp_path):
    front = "restraining order hearing date against "
    rows = [f"{front[:end]}zorvath quillby" for end in range(len(front) + 1)]
    assert "quillby" not in " ".join(protected(tmp_path, sorted(rows))[1])


def test_a_public_log_is_trained_on_as_it_is(tmp_path):
    assert protected(tmp_path, LOG, public=True)[1] == LOG


def test_a_rare_words_letters_do_not_reach_the_tokenizer():
    rows = [*made_up_queries(20), "zörblätt one", "zörblätt two"]
    for public in (False, True):
        model = train_here(new_workspace(rows, {**TINY_LSTM, "steps": 1}, privacy={"public": public})).model
        assert ("ö" in (Store().folder(model.id) / "tokenizer.json").read_text("utf-8")) == public


def test_canaries_are_planted_before_the_rules_and_in_proportion(tmp_path):
    result, texts = protected(tmp_path, made_up_queries(1600), canaries=18, public=True)
    assert [(each.kind, each.wordings) for each in result.canaries] == [
        ("name", 4),
        ("number", 4),
        ("phrase", 4),
        ("name", 1),
    ]
    assert [sum(each.text in text for text in texts) for each in result.canaries] == [4, 4, 4, 1]
    result, texts = protected(tmp_path, made_up_queries(1600), canaries=18)
    assert [sum(each.text in text for text in texts) for each in result.canaries] == [0, 0, 4, 0]
    assert (result.canaries[3].kind, result.canaries[3].wordings > 25) == ("typed out", True)
    assert result.left_out["keystroke"] > 25


def test_exposure_is_high_only_for_what_a_model_has_memorised():
    def canaries(**privacy):
        workspace = new_workspace(log, {"model": "markov", "steps": 1}, privacy={"canaries": 36, **privacy})
        return train_here(workspace).privacy.canaries

    def exposure(planted):
        return statistics.fmean(each.exposure for each in planted if each.kind != "phrase")

    log = made_up_queries(1200) * 12
    off, on = canaries(public=True), canaries()
    assert exposure(off) > 6 and exposure(on) < 3
    assert [each.held_back for each in [*off, *on]] == [False] * 36 + [True] * 36
    assert {each.kind for each in on} - {each.kind for each in off} == {"typed out"}


def test_epsilon_refuses_a_corpus_whose_users_were_merged(tmp_path):
    with pytest.raises(InvalidInput, match="per_user=true"):
        protected(tmp_path, LOG, epsilon=8)


GERMAN = ["günstige wohnung mieten", "wetter morgen", "kuchen ohne zucker backen", "fahrrad gebraucht kaufen"]


@pytest.mark.parametrize(
    ("log", "chosen", "lists"),
    [
        (GERMAN, {}, ["de", "en"]),
        (["recette de gâteau facile", "météo demain matin"], {}, ["fr", "en"]),
        ([*made_up_queries(200), *GERMAN[:2]], {}, ["en"]),
        (GERMAN, {"languages": "en"}, ["en"]),
        (GERMAN, {"languages": "en,de"}, ["de", "en"]),
    ],
)
def test_word_lists_follow_the_log_unless_they_are_named(tmp_path, log, chosen, lists):
    result, texts = protected(tmp_path, log, **chosen)
    assert result.languages == lists
    assert (GERMAN[0] in texts) == ("de" in lists)


def test_with_epsilon_the_log_does_not_choose_the_lists(client, tmp_path):
    (log := tmp_path / "log.txt").write_text("\n".join(GERMAN), "utf-8")
    cleaned = client.clean_queries([log], {"per_user": True, "read.user_column": "none"}).corpus
    chosen = options.resolve(PrivacyOptions(epsilon=8))
    assert corpora.write(Store().folder(cleaned.id) / corpus.FILE, None, chosen, 0, tmp_path).languages == ["en"]


def test_a_model_that_copies_words_learns_no_scarce_ones_from_a_small_log(tmp_path):
    log = [*made_up_queries(300), *(f"{word} hotels" for word in listed_words()[2000:2200])]
    result, texts = protected(tmp_path, log, min_listed_queries=0, min_wordings=1)
    assert result.min_listed_queries == 2
    assert set(log[:300]) - set(texts) <= {text for text in log if text.split()[-1] not in listed_words()}
    assert len(set(log[300:]) & set(texts)) < 20
    assert set(log[300:]) <= set(protected(tmp_path, log, min_wordings=1)[1])


@pytest.mark.parametrize(("order", "is_kept"), [("a burst", False), ("spread", True), ("sorted", True)])
def test_without_user_ids_many_wordings_in_a_burst_are_one_persons(tmp_path, order, is_kept):
    others, mine = made_up_queries(1000), [f"vexmoor {query}" for query in made_up_queries(60, seed=1)]
    log = [*others[:500], *mine, *others[500:]]
    if order != "a burst":
        log.sort(key=str if order == "sorted" else lambda text: zlib.crc32(text.encode()))
    assert ("vexmoor" in " ".join(protected(tmp_path, log)[1])) == is_kept
