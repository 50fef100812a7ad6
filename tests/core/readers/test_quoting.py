import re
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.readers import quoting

CELL = r'(?:"(?:[^"\n]|"")*"|[^",\n]*)'
cells = st.text('ab,"é', max_size=9).map(lambda text: '"' + text.replace('"', '""') + '"') | st.text("ab", max_size=3)
rows = st.lists(cells, max_size=4).map(",".join)


@settings(max_examples=300)
@given(st.lists(rows, max_size=4), st.text('a,"\n', max_size=6), st.lists(rows, max_size=2), st.integers(1, 40))
def test_a_block_is_regular_when_the_grammar_says_so(before, any_line, after, piece):
    text = "\n".join([*before, any_line, *after]) + "\n"
    with mock.patch.object(quoting, "_PIECE_BYTES", piece):
        assert quoting.is_regular(text.encode(), ",") == bool(re.fullmatch(f"(?:{CELL}(?:,{CELL})*\n)*", text))
