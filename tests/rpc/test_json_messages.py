import json

import pytest
from google.protobuf import json_format
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.rpc import json_messages
from phrasemill.v1.scoring_pb2 import ScoreRequest

ODD = st.sampled_from([None, True, 1.0, 1.5, -1, 2**32, "3", "\ud800", [], {}, ["a"]])
TEXTS = st.lists(st.text(max_size=3), max_size=3) | st.lists(st.text(max_size=3) | ODD, max_size=2) | ODD
COUNTS = st.lists(st.integers(0, 3), max_size=3) | st.lists(st.integers(0, 3) | ODD, max_size=2)
RIVALS = st.lists(st.fixed_dictionaries({"hypotheses": TEXTS}) | ODD, max_size=2)
COLUMNS = {"hypotheses": TEXTS, "rivals": RIVALS, "reference_counts": COUNTS, "referenceCounts": COUNTS}
REQUESTS = st.fixed_dictionaries(
    {"segments": st.fixed_dictionaries({}, optional=COLUMNS)},
    optional={"options": st.fixed_dictionaries({"metrics": TEXTS}) | ODD},
)


def outcome(parse, text):
    try:
        return parse(text, ScoreRequest())
    except json_format.ParseError:
        return "refused"


@given(REQUESTS.map(json.dumps))
def test_it_takes_and_refuses_what_json_format_does(text):
    assert outcome(json_messages.parse, text) == outcome(json_format.Parse, text)


@pytest.mark.parametrize(
    "text", ['{"segments": {}, "segments": {}}', '{"segment": {}}', "{", '{"a":' * 100_000], ids=len
)
def test_a_broken_document_is_refused(text):
    assert outcome(json_messages.parse, text) == "refused"
