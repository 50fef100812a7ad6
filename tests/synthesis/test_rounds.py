"""Asking again until each source has its count of varied rewrites."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.synthesis import variety
from phrasemill.synthesis.pipeline import rounds
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

WORDINGS = ["What mends error {}?", "Is there a cure for error {}?", "Error {} has what remedy?"]
TEXTS = st.lists(st.sampled_from("abcde"), min_size=1, max_size=6)


def number(source):
    return source.split()[-1].rstrip("?")


@given(st.integers(1, 100), st.integers(0, 400))
def test_rounds_ask_for_each_sample_once_up_to_the_bound(count, more):
    asked = rounds(SynthesisOptions(count=count, max_tries=count + more))
    assert list(itertools.chain(*asked)) == list(range(count + more)) and all(asked) and len(asked[0]) >= count


@given(TEXTS, st.lists(TEXTS, max_size=8), st.integers(1, 8))
def test_near_copies_are_chosen_only_to_fill_the_count(source, rewrites, count):
    chosen, varied = variety.choose(source, rewrites, count), variety.varied(source, rewrites)
    assert len(set(chosen)) == len(chosen) == min(count, len(rewrites))
    assert set(varied[:count]) <= set(chosen)
    pairs = itertools.combinations([source, *(rewrites[at] for at in varied)], 2)
    assert all(variety.overlap(*pair) < variety.MAX_OVERLAP for pair in pairs)


def test_only_sources_that_lack_their_count_are_asked_again(client, teacher, questions, groups):
    def script(source, tries, body):
        wasted = {"1": 0, "2": 3, "3": 99}[number(source)]
        return WORDINGS[(tries - wasted) % 3].format(number(source) if tries >= wasted else 77)

    teacher.script = script
    result = client.synthesize(questions(3), teacher.options(count=2, max_tries=8))
    assert sorted(teacher.tries.values()) == [3, 5, 8]
    assert [(number(group[0]), len(group)) for group in groups(result)] == [("1", 3), ("2", 3)]
    assert result.kept + sum(result.rejected.values()) == result.spend.requests == 16
    assert result.rejected["surplus"] == 1

    longer = client.synthesize(questions(3), teacher.options(count=2, max_tries=9))
    assert (longer.reused, longer.spend.requests, groups(longer)) == (16, 1, groups(result))


def test_a_near_copy_gives_way_to_a_later_rewrite(client, teacher, questions, groups):
    teacher.script = lambda source, tries, body: None if tries < 2 else WORDINGS[0].format(1)
    assert groups(client.synthesize(questions(1), teacher.options(count=1)))[0][1:] == ["What mends error 1?"]


def test_a_source_that_the_server_refuses_is_not_asked_again(client, teacher, questions):
    def script(source, tries, body):
        return teacher.error(400) if source.endswith(" 3?") else WORDINGS[0].format(number(source))

    teacher.script = script
    result = client.synthesize(questions(3), teacher.options(count=1, max_failed=1))
    assert (result.groups, result.unanswered) == (2, 2)


def test_the_teacher_reads_annotated_entities_as_plain_words_and_they_get_their_marks_back(client, teacher, tmp_path):
    teacher.script = lambda source, tries, body: "a large pizza is what i want"
    sizes = ["[large](size)", "[large](kind)", "large"]
    (path := tmp_path / "sources.txt").write_text("".join(f"i want a {size} pizza\n" for size in sizes))
    result = client.synthesize(path, teacher.options(count=1, max_tries=1))
    assert [row[1] for row in client.rows(result.corpus)] == [f"a {size} pizza is what i want" for size in sizes]
    assert teacher.tries == {"i want a large pizza": 1}


def test_a_bound_under_the_count_is_refused(client, teacher, questions):
    with pytest.raises(InvalidInput, match="max_tries"):
        client.synthesize(questions(1), teacher.options(count=3, max_tries=2))


@pytest.mark.parametrize("status", [400, 500])
def test_one_lost_request_of_a_small_late_round_does_not_fail_the_job(client, teacher, questions, status):
    def script(source, tries, body):
        if number(source) != "3" or tries > 2:
            return WORDINGS[0].format(number(source))
        return teacher.error(status) if tries == 2 else WORDINGS[0].format(77)

    teacher.script = script
    result = client.synthesize(questions(12), teacher.options(count=1, retries=0))
    assert (result.groups, result.unanswered) == (12, 1)


def test_a_long_source_whose_later_replies_are_all_cut_does_not_fail_the_job(client, teacher, questions):
    def script(source, tries, body):
        is_cut = number(source) == "3" and tries
        return teacher.reply(WORDINGS[tries % 3].format(number(source)), "length" if is_cut else "stop")

    teacher.script = script
    assert client.synthesize(questions(3), teacher.options(count=3, max_tries=27)).groups == 3
