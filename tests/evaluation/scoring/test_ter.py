from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import TER

SWITCHES = ["normalized", "no_punct", "asian_support", "case_sensitive"]


@settings(max_examples=300)
@given(options=st.fixed_dictionaries({}, optional=dict.fromkeys(SWITCHES, st.booleans())), data=st.data())
def test_equals_sacrebleu(agrees, segments, options, data):
    agrees("ter", TER(**options), data.draw(segments), ter=options)


def test_references_are_normalised_twice_as_in_sacrebleu(agrees):
    agrees("ter", TER(normalized=True), [("it is john's.", ["it is john's."])], ter={"normalized": True})
