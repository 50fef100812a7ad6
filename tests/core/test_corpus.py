import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core import corpus

texts = st.lists(st.text(), max_size=4)


@settings(max_examples=40)
@given(st.one_of(st.tuples(st.just("queries"), texts), st.tuples(st.just("groups"), st.lists(texts, max_size=4))))
def test_rows_are_written_as_arrow_itself_would(tmp_path, case):
    kind, rows = case
    getattr(corpus, f"write_{kind}")(tmp_path / "ours", rows)
    with corpus.writer(tmp_path / "arrow", columns := corpus.schema(kind)) as file:
        if rows:
            file.write_table(pa.table([rows], schema=columns))
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "arrow").read_bytes()
