"""Search-as-you-type logs: telling the searches that people finished from the keystrokes that led to them.

The order of the rows is not used, since typists mingle and exports are sorted or added up. Texts form a trie, in which
a search leaves one count at each of its prefixes. What remains at a node, once the searches that passed through it are
subtracted, is the number that ended there.

The functions take a frame of distinct `text`s in lower case, with their `count` and `group`, sorted by group and text.
A group, such as a user, is judged by its own rows alone.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

MIN_CUTS = 5
"""This many prefixes in a row that stop inside a word are keystrokes. Whole searches rarely line up like that."""
_TYPED_SHARE = 0.25
"""A log is typed out if this share of its phrases stop inside a word of another. Usually under a tenth do."""
_TYPED_SHARE_OF_WORDS = 0.6
"""The higher threshold when single words count too, since a third of a dictionary's words start another."""
_LEAST_CUTS = 20
_TYPO_CHARS = 4
_OPENING = 4
_LONGEST_STEP = 3
"""In characters. In a log that is not typed out throughout, a text that adds more to its prefix is another search."""
_ENDING = 2
"""In characters. A prefix that lacks no more, and is in no run of prefixes, is a word's other form, as a singular."""
_DOUBLE_JAMO = "ᆪᄀᄉ ᆬᄂᄌ ᆭᄂᄒ ᆰᄅᄀ ᆱᄅᄆ ᆲᄅᄇ ᆳᄅᄉ ᆴᄅᄐ ᆵᄅᄑ ᆶᄅᄒ ᆹᄇᄉ ᅪᅩᅡ ᅫᅩᅢ ᅬᅩᅵ ᅯᅮᅥ ᅰᅮᅦ ᅱᅮᅵ ᅴᅳᅵ"
_KEYS_OF_JAMO = {each[0]: each[1:] for each in _DOUBLE_JAMO.split()} | dict(
    zip("ᆨᆩᆫᆮᆯᆷᆸᆺᆻᆼᆽᆾᆿᇀᇁᇂ", "ᄀᄁᄂᄃᄅᄆᄇᄉᄊᄋᄌᄎᄏᄐᄑᄒ", strict=True)
)
"""On a Korean keyboard some letters take two keys, and a final consonant has the key of the initial one."""
_PENDING_KANA = r"([\p{Hiragana}\u3099\u309aー]) ?[a-z--aeiou]{1,2}$"


def as_typed(texts: pl.Series) -> pl.Series:
    """The texts in a form in which each keystroke's text is a prefix of the next one's.

    An input method rewrites the last character as it is composed. So Korean syllables are spelled out as their keys,
    and the Latin consonants that wait to become a Japanese kana are left off.
    """
    if not len(at := texts.str.contains(r"[\p{Hangul}\p{Hiragana}]").arg_true()):
        return texts
    keys = texts.gather(at).str.normalize("NFKD").str.replace_many(_KEYS_OF_JAMO).str.replace(_PENDING_KANA, "${1}")
    return texts.clone().scatter(at, keys)


def is_typed_out(texts: pl.DataFrame) -> bool:
    """Whether the log as a whole has a row for each keystroke, or for each pause in typing."""
    length, is_cut = pl.col("text").str.len_chars(), _is_cut()
    is_in_run = is_cut.shift(1, fill_value=False) | is_cut.shift(-1, fill_value=False)
    cuts = texts.select(is_cut & (is_in_run | (length.shift(-1) > length + _ENDING))).to_series()
    of_phrases = cuts.filter(texts["text"].str.contains(" ", literal=True))
    shares = ((of_phrases, _TYPED_SHARE), (cuts, _TYPED_SHARE_OF_WORDS))
    return any(each.sum() >= max(_LEAST_CUTS, share * len(each)) for each, share in shares)


def suspects(texts: pl.Series) -> pl.Series:
    """The places of the raw texts that open like one whose last `MIN_CUTS` keystrokes are all among them.

    Most logs have none, and this spares them the sort that `finished` needs, which would double their cleaning time.
    A Bloom filter stands for the set of texts, so a few more may be returned.
    """

    def slots(of: pl.Series) -> NDArray[np.uint64]:
        return np.asarray(of.hash().to_numpy() % np.uint64(len(is_there)))

    is_there = np.zeros(32 * len(texts) + 1, bool)
    is_there[slots(texts)] = True
    starts = texts.drop_nulls()
    for _ in range(MIN_CUTS):
        starts = starts.str.head(-1).str.strip_chars_end(" ")
        starts = starts.filter(is_there[slots(starts)] & (starts != "").to_numpy())
    if starts.is_empty():
        return pl.Series(dtype=pl.UInt32)
    openings = pl.concat(starts.str.head(length) for length in range(1, _OPENING + 1))
    return texts.str.head(_OPENING).is_in(openings.implode()).arg_true()


def finished(texts: pl.DataFrame, everywhere: bool) -> pl.DataFrame:
    """The rows whose count includes keystrokes, each with the number of searches that were `finished` there.

    With `everywhere`, any prefix may be a keystroke. Without it, only those on the way to a run of `MIN_CUTS` may.
    """
    if not everywhere:
        texts = texts.join(_runs(texts), "group", "semi", maintain_order="left")
    left: list[int] = []
    groups = texts.group_by("group", maintain_order=True).agg("text", "count")
    for _, group_texts, counts in groups.iter_rows():
        left += _finished(group_texts, counts, everywhere)
    return texts.with_columns(finished=pl.Series(left, dtype=pl.Int64)).filter(pl.col("finished") < pl.col("count"))


def _runs(texts: pl.DataFrame) -> pl.DataFrame:
    """The `group` of each run of rows that continue each other and have `MIN_CUTS`."""
    cuts = texts.select("group", run=(~is_prefix()).cum_sum()).filter(texts.select(_is_cut()).to_series())
    return cuts.group_by("run").agg(pl.max("group"), pl.len()).filter(pl.col("len") >= MIN_CUTS)


def is_prefix(within: str = "group") -> pl.Expr:
    """Whether each row's `text` is a prefix of the next row's, and the two agree in the column `within`."""
    text, group = pl.col("text"), pl.col(within)
    return (text.shift(-1).str.starts_with(text) & (group.shift(-1) == group)).fill_null(False)


def _is_cut() -> pl.Expr:
    """Whether the next row continues this one's last word."""
    text = pl.col("text")
    return is_prefix() & ~text.shift(-1).str.starts_with(text + " ")


def _finished(texts: list[str], counts: list[int], everywhere: bool) -> list[int]:
    parents = _parents(texts)
    inside_word = [parent >= 0 and text[len(texts[parent])] != " " for text, parent in zip(texts, parents, strict=True)]
    is_typed = [True] * len(texts) if everywhere else _on_typed_paths(texts, parents, inside_word, counts)
    typos = _typos(texts, parents, counts)
    ends_word = {parent for parent, inside in zip(parents, inside_word, strict=True) if not inside}

    def subtract(visits_at_a_space: int) -> list[int]:
        left, passing = list(counts), [0] * len(texts)
        for node in reversed(range(len(texts))):  # Children come before their parents.
            count, passed = counts[node], passing[node]
            if node in typos and is_typed[node]:
                left[node] = 0
            elif node in ends_word:
                left[node] = max(0, count - visits_at_a_space * passed)
            else:  # A typist who backs out of a typo visits a prefix twice.
                left[node] = count - passed if count > 2 * passed else 0
            if parents[node] >= 0:
                passing[parents[node]] += min(count, passed) + left[node] * is_typed[node]
        return left

    # A log that has a row for the space bar shows a whole word twice as often as its last prefix, as texts are trimmed.
    ratios = [counts[node] / max(1, counts[parents[node]]) for node in ends_word if node >= 0 and inside_word[node]]
    return subtract(2 if ratios.count(2) > ratios.count(1) else 1)


def _parents(texts: list[str]) -> list[int]:
    """The place of each text's longest prefix, or -1."""
    parents: list[int] = []
    for place, text in enumerate(texts):
        parent = place - 1
        while parent >= 0 and not text.startswith(texts[parent]):
            parent = parents[parent]
        parents.append(parent)
    return parents


def _typos(texts: list[str], parents: list[int], counts: list[int]) -> set[int]:
    """The texts that a typist backed out of: short side branches at a prefix that one search reached, and saw again."""
    longest = [len(text) for text in texts]
    for node in reversed(range(len(texts))):
        if (parent := parents[node]) >= 0:
            longest[parent] = max(longest[parent], longest[node])
    typos: set[int] = set()
    for node, fork in enumerate(parents):
        if fork >= 0 and (before := parents[fork]) >= 0:
            is_seen_again = counts[before] < counts[fork] <= 3 and len(texts[before]) + 1 == len(texts[fork])
            is_side_branch = longest[node] < longest[fork] and longest[node] <= len(texts[fork]) + _TYPO_CHARS
            if fork in typos or (is_seen_again and is_side_branch):
                typos.add(node)
    return typos


def _on_typed_paths(texts: list[str], parents: list[int], inside_word: list[bool], counts: list[int]) -> list[bool]:
    """Whether each text lies at or under the end of `MIN_CUTS` prefixes whose counts are enough for their children."""
    needed = [0] * len(parents)
    for parent, count in zip(parents, counts, strict=True):
        if parent >= 0:
            needed[parent] += (count + 1) // 2  # A child may be logged twice, at a space or a typo.
    cuts: list[int] = []
    for text, parent, inside in zip(texts, parents, inside_word, strict=True):
        is_next = parent >= 0 and len(text) - len(texts[parent]) <= _LONGEST_STEP
        continues = is_next and (cuts[parent] >= MIN_CUTS or counts[parent] >= needed[parent])
        cuts.append(cuts[parent] + inside if continues else 0)
    return [each >= MIN_CUTS for each in cuts]
