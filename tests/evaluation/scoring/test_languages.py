import pytest
from sacrebleu.metrics import BLEU

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring.languages import Survey

CHINESE = (["我们明天坐火车去北京。"], ["明天我们坐火车去北京，好吗？"])
JAPANESE = (["私は明日東京へ行きます。"], ["明日、私は東京へ行きます。"])
THAI = (["ฉันจะไปกรุงเทพพรุ่งนี้"], ["พรุ่งนี้ฉันจะไปกรุงเทพ"])
RUSSIAN = (["Завтра мы едем в Москву."], ["Мы едем в Москву завтра."])
GERMAN = (["Wir fahren morgen mit dem Zug nach Berlin."], ["Morgen fahren wir mit der Bahn nach Berlin."])


@pytest.mark.parametrize(
    ("text", "non_latin", "unspaced", "chinese"),
    [
        ("plain “English” — café 😀", 0, 0, 0),
        ("The character 猫 means cat in both Chinese and Japanese.", 0, 0, 0),
        ("手机壳", 1, 1, 1),
        ("苹果公司发布了 iPhone 15 Pro Max 手机", 1, 1, 1),
        ("我们 明天 坐 火车 去 北京 。", 1, 0, 0),
        (JAPANESE[0][0], 1, 1, 0),
        ("ฉันจะไปกรุงเทพพรุ่งนี้ แล้วจะกลับมาวันอาทิตย์", 1, 1, 0),
        ("나는 내일 서울에 갑니다.", 1, 0, 0),
        (RUSSIAN[0][0], 1, 0, 0),
    ],
)
def test_how_a_text_is_written(text, non_latin, unspaced, chinese):
    survey = Survey()
    survey.add([text, "plain"])
    assert (survey.total, survey.non_latin, survey.unspaced, survey.chinese) == (2, non_latin, unspaced, chinese)


@pytest.mark.parametrize(("texts", "tokenizer"), [(CHINESE, "zh"), (JAPANESE, "char"), (THAI, "char")])
def test_text_without_spaces_chooses_bleus_tokenizer(client, texts, tokenizer):
    score = client.score(*texts, ["bleu"], segments=True)["bleu"]
    assert score.score == pytest.approx(BLEU(tokenize=tokenizer).corpus_score(texts[0], [texts[1]]).score)
    assert f"tok:{tokenizer}|" in score.signature and f"tok:{tokenizer}|" in score.segment_signature
    assert "no language was given" in score.note


@pytest.mark.parametrize("texts", [CHINESE, JAPANESE, THAI])
def test_no_metric_of_spaced_words_gives_a_bare_number(client, texts):
    options = {"bleu": {"tokenize": "13a"}, "rouge": {"tokenize": "ascii"}}
    scores = client.score(*texts, ["bleu", "ter", "wer", "rouge1", "rougeLsum", "chrf", "cer"], **options)
    assert "tok:13a" in scores["bleu"].signature
    assert [name for name, each in scores.items() if "1 of 1 references" not in each.note] == ["chrf", "cer"]


def test_the_advice_for_chinese_leaves_no_note(client):
    scores = client.score(
        *CHINESE, ["bleu", "ter", "rouge2"], language="zh-Hans", ter={"normalized": 1, "asian_support": 1}
    )
    assert not any(each.note for each in scores.values()) and all(0 < each.score < 100 for each in scores.values())


def test_chinese_late_in_a_stream_is_noted(client):
    texts = ["book a table"] * 9_000 + CHINESE[0] * 1_000
    scores = client.score(texts, texts, ["bleu", "rouge1"])
    assert all(each.note.count("1,000 of 10,000 references") == 1 for each in scores.values())


def test_rouge_reads_other_scripts(client):
    score = client.score(*RUSSIAN, ["rouge1"])["rouge1"]
    assert score.score == 100 and "tok:unicode" in score.signature


def test_rouge_notes_words_split_at_accents(client):
    texts = (["Příliš žluťoučký kůň"], ["Příliš žlutý kůň"])
    assert "accented letters" in client.score(*texts, ["rouge1"])["rouge1"].note
    score = client.score(*texts, ["rouge1"], language="cs")["rouge1"]
    assert (score.score, score.note) == (pytest.approx(200 / 3), "")


@pytest.mark.slow
@pytest.mark.parametrize(("texts", "language"), [(CHINESE, None), (RUSSIAN, "en"), (GERMAN, None), (GERMAN, "de")])
def test_meteor_says_that_it_is_for_english(client, texts, language):
    assert "are English" in client.score(*texts, ["meteor"], language=language)["meteor"].note


@pytest.mark.slow
def test_the_check_of_meaning_says_that_it_is_for_english(client):
    assert "knows only English" in client.score(*RUSSIAN, ["meaning"], sources=RUSSIAN[0])["meaning"].note


@pytest.mark.parametrize("language", ["en-zh", "Chinese"])
def test_a_language_is_one_code(client, language):
    with pytest.raises(InvalidInput, match="the code of the references' language alone"):
        client.score(*CHINESE, language=language)
