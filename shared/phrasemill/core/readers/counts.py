"""Parses counts as spreadsheets write them, such as `1,234` and `1.2K`, and finds rows of totals."""

import re

import polars as pl

_TOTAL = re.compile(
    r"(?=[A-Z])(?i:(?:grand |sub-?)?totals?|total g[eé]n[eé]ral|totale|gesamt(?:ergebnis|summe)?|summe)(?: ?:(.*))?"
)
_LAST_ROWS = 30


def whole_numbers(cells: pl.Series) -> pl.Series:
    """`1234`, `1,234`, `1.234`, `1 234`, `1234.0`, `1.2E+03` or `1.2K`. Anything else is null."""
    digits = cells.str.strip_chars().str.replace(r"[.,]00?$", "")
    readable = digits.str.contains(r"^(?:[0-9]{1,12}|[0-9]{1,3}(?:[,.'’\s][0-9]{2,3}){0,2}[,.'’\s][0-9]{3})$")
    numbers = digits.str.replace_all("[^0-9]", "").cast(pl.Int64, strict=False).set(~readable.fill_null(False), None)
    if numbers.null_count() == cells.null_count():
        return numbers
    if cells.str.contains("[０-９]").any():
        return whole_numbers(cells.str.normalize("NFKC"))
    short = digits.str.extract(r"^([0-9]{1,3}(?:[.,][0-9]+)?(?:[eE]\+?(?:0*[0-9]|1[01])| ?[kKM]))$")
    short = short.str.replace_many([",", " ", "k", "K", "M"], [".", "", "e3", "e3", "e6"])
    return numbers.fill_null(short.cast(pl.Float64).round().cast(pl.Int64))


def with_totals_marked(rows: pl.DataFrame) -> pl.DataFrame:
    """Give the flaw `total` to rows such as `Total` or `Total: Account` that stand above or below all the others.

    `Total` is also a query, so with a count it must cover the other rows. Last lines such as `Total: Other` need not.
    """
    texts = rows["text"].fill_null("").str.strip_chars()
    filled = (texts != "").arg_true()
    found: dict[int, bool] = {}  # Whether the row's name alone settles it.
    for places, is_end in ((filled.head(1), False), (filled.tail(_LAST_ROWS).reverse(), True)):
        for place in places:
            if not (match := _TOTAL.fullmatch(texts[place])):
                break
            found[place] = is_end and bool(match[1])
    if found and "count" in rows:
        counts = whole_numbers(rows["count"])
        rest = counts.clone().scatter(sorted(found), 0).sum()
        covers = {place: counts[place] is None or counts[place] >= rest > 1 for place in found}
        found = {place: True for place, is_sure in found.items() if is_sure or covers[place]}
    is_total = pl.int_range(pl.len()).is_in(list(found))
    return rows.with_columns(flaw=pl.when(is_total).then(pl.lit("total", rows["flaw"].dtype)).otherwise("flaw"))
