import polars as pl
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core import corpus

texts = st.lists(st.text(), max_size=4)


@settings(max_examples=40)
@given(st.one_of(st.tuples(st.just("queries"), texts), st.tuples(st.just("groups"), st.lists(texts, max_size=4))))
def test_written_rows_are_valid_and_come_back_through_either_library(tmp_path, case):
    (kind, rows), path = case, tmp_path / "rows.parquet"
    assert getattr(corpus, f"write_{kind}")(path, rows) == len(rows)
    (table := pq.read_table(path)).validate(full=True)
    assert table.to_pydict() == {"text" if kind == "queries" else "texts": rows}
    assert pl.read_parquet(path).to_series().to_list() == rows
