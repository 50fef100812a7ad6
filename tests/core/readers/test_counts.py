import pytest


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        ("tea,3|map,2|Total,5", ["Total"]),
        ('tea,3|map,2|,|Grand Total,"1,005"|,', ["Grand Total"]),
        ("TOTAL,5|tea,3|map,2", ["TOTAL"]),
        ("tea,3|map,2|Total: Other terms,1|Total: Account,6", ["Total: Other terms", "Total: Account"]),
        ("tea,3|map,2|Total,", ["Total"]),
        ("tea,3|map,2|Total,4", []),
        ("tea,1|Total,1", []),
        ("total,9|tea,3|total,9", []),
        ("tea,3|Total,9|map,2|Total Recall,90", []),
        ("Total: the film,1|tea,3", []),
    ],
)
def test_a_row_of_totals_is_no_query(read, rows, totals):
    frame = read("report.csv", "Search term,Impr.\n" + rows.replace("|", "\n"))
    assert frame.filter(flaw="total")["text"].to_list() == totals


def test_a_user_or_a_list_may_ask_for_total(texts):
    assert texts("log.csv", "user,query\n1,tea\n2,Total\n") == texts("log.txt", "tea\nTotal\n") == ["tea", "Total"]
