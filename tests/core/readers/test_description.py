from phrasemill.core.readers.description import describe
from phrasemill.v1.cleaning_result_pb2 import Reading


def test_files_that_were_read_alike_share_a_line():
    days = [Reading(file=f"{day}.log", layout="log", text=["q"], skipped_lines=2, notes=["odd"]) for day in range(30)]
    assert list(describe([*days, Reading(file="other.csv", layout="table", text=["query"])])) == [
        "0.log and 29 more files (log): text: q; other lines, skipped: 60",
        "note: 0.log and 29 more files: odd",
        "other.csv (table): text: query",
    ]
