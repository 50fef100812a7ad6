"""Groups that are not one row of plain cells: parallel files, lists in a cell, and records."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import source


@settings(max_examples=40)
@given(st.lists(st.text("ab ',\"\\[]é😀\n", min_size=1), min_size=1), st.sampled_from([repr, json.dumps]))
def test_a_list_in_a_cell_is_its_texts(texts, rewrites, spell):
    csv.writer(table := io.StringIO()).writerows([["text", "paraphrases"], ["[sic] it is", spell(rewrites)]])
    assert texts("a.csv", table.getvalue(), "groups") == [["[sic] it is", *rewrites]]


def test_parallel_files_are_read_side_by_side(client, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)
    pairs = [[f"Is it {i}?", f"Might the number be {i}, then?"] for i in range(40)]
    files = [tmp_path / "train.src", tmp_path / "train.tgt"]
    for place, file in enumerate(files):
        file.write_text("".join(f"{pair[place]}\n" for pair in pairs))
    result = client.clean_pairs(files)
    assert [list(row) for row in client.rows(result.corpus)] == pairs
    assert result.readings[0].text == ["train.src", "train.tgt"]
    files[1].write_text(files[1].read_text() + "One more\n")
    with pytest.raises(InvalidInput, match=r"train\.tgt: it goes on .* after 40 lines"):
        client.clean_pairs(files)


def test_src_and_trg_are_a_pair(texts):
    assert texts("a.jsonl", '{"trg": "Hello", "src": "Hi"}', "groups") == [["Hi", "Hello"]]


def test_a_chat_is_a_pair_only_when_its_turns_are_named(texts):
    chat = json.dumps({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]})
    with pytest.raises(InvalidInput, match=r"'messages\.0\.content'.*read\.columns=A,B"):
        texts("a.jsonl", chat, "groups")
    assert texts("a.jsonl", chat, "groups", columns="messages.0.content,messages.1.content") == [["Hi", "Hello"]]


def test_a_column_of_ids_is_no_paraphrase(texts):
    content = "".join(f"p-{i}\tIs it late yet?\tHas it got late?\n" for i in range(3))
    with pytest.raises(InvalidInput, match=r"column 1 looks like ids.*read\.columns=2,3"):
        texts("a.tsv", content, "groups")
    assert texts("a.tsv", content, "groups", columns="2,3")[0] == ["Is it late yet?", "Has it got late?"]
