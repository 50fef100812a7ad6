from fixtures.models import made_up_pairs, store_corpus


def test_scoring_a_corpus_is_done_once_for_each_input_and_options(client, monkeypatch):
    pairs, calls, score = made_up_pairs(20), [], client.score
    test, right, wrong = (
        client.locate(store_corpus(rows))[1] for rows in (pairs, [[b] for _, b in pairs], [[a] for a, _ in pairs])
    )
    monkeypatch.setattr(client, "score", lambda *given, **more: calls.append(1) or score(*given, **more))
    options = {"metrics": ["chrf", "bleu"], "meaning": False}
    first = client.score_corpus(right, test, options)
    assert list(first)[:2] == ["chrf", "bleu"] and round(first["bleu"].score) == 100
    assert (client.score_corpus(right, test, options), len(calls)) == (first, 1)
    assert client.score_corpus(wrong, test, options)["bleu"].score == first["bleu"].copy_score
    assert "case:lc" in client.score_corpus(right, test, options | {"bleu.lowercase": True})["bleu"].signature


def test_diversity_reads_all_the_paraphrases_of_a_row(client):
    rows = [["play jazz", "put on some jazz"]], [["put on some jazz", "start the music"]]
    test, paraphrases = (client.locate(store_corpus(each))[1] for each in rows)
    options = {"metrics": ["chrf", "diversity"], "meaning": False}
    result = client.compare_corpora(test, paraphrases, test, options)
    assert (result.scores["diversity"].score, result.rivals[0].scores["diversity"].score) == (0, 100)
    scores = client.score_corpus(paraphrases, test, options)
    assert (scores["chrf"].score, scores["diversity"].score) == (100, 100)
