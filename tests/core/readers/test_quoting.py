import re

from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.readers import tables

CELL = r'(?:"(?:[^"\n]|"")*"|[^",\n]*)'
cells = st.text('ab,"é', max_size=9).map(lambda text: '"' + text.replace('"', '""') + '"') | st.text("ab", max_size=3)
rows = st.lists(cells, max_size=4).map(",".join)


@settings(max_examples=300)
@given(st.lists(rows, max_size=4), st.text('a,"\n', max_size=6), st.lists(rows, max_size=2))
def test_a_block_is_regular_when_the_grammar_says_so(before, any_line, after):
    text = "\n".join([*before, any_line, *after]) + "\n"
    assert tables.is_regular(text.encode(), ",") == bool(re.fullmatch(f"(?:{CELL}(?:,{CELL})*\n)*", text))
