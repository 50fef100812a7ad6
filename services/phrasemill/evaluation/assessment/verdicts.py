"""The rules that flag a figure as too far from the real one, and the plain-language finding for each."""

from collections.abc import Sequence
from dataclasses import dataclass

from phrasemill.core.figures import show
from phrasemill.evaluation.assessment.estimates import Estimate, Estimates
from phrasemill.v1.assessment_pb2 import AssessResponse, LengthShare

STANDARD_ERRORS = 3.5
"""A difference must be this many standard errors, which keeps chance flags rare over all the figures together."""


@dataclass(frozen=True)
class Rule:
    """`higher` and `lower` say what is wrong when the generated queries' figure is so. An empty one is never flagged.

    A difference matters if it is over `absolute`, and over `relative` times the held-out figure.
    """

    name: str
    description: str
    higher: str = ""
    lower: str = ""
    absolute: float = 0
    relative: float = 0
    is_share: bool = True

    def fault(self, estimate: Estimate) -> str:
        difference = estimate.generated - estimate.held_out
        margin = max(self.absolute, self.relative * abs(estimate.held_out), STANDARD_ERRORS * estimate.standard_error)
        return self.higher if difference > margin else self.lower if -difference > margin else ""


_GENERIC = "The queries crowd around common topics"
_REMOTE = "The queries are far from the real ones' topics"
_LONG, _SHORT = "The queries are longer than real ones", "The queries are shorter than real ones"
_UNEVEN = "Lengths are spread unlike those of real queries"
_NOTICEABLE_WORDS = 0.25

# Figures in one group tell the same story, so only its first flagged one makes a finding.
GROUPS = [
    [
        Rule("copy_rate", "Queries that equal a real query", "Too many queries are copies of real ones", absolute=0.02),
        Rule(
            "same_words_rate",
            "Queries with the words of a real query, in any order",
            "Too many queries are real ones with other word order or punctuation",
            absolute=0.03,
        ),
    ],
    [
        Rule(
            "new_pair_share",
            "Pairs of neighbouring words that the reference lacks",
            higher="Words are put together in ways that real queries do not use",
            lower="Too much wording is taken from the reference",
            absolute=0.07,
        ),
    ],
    [
        Rule(
            "non_word_share",
            "Words that the word list lacks",
            "Too many words are made up or misspelt",
            absolute=0.02,
            relative=0.3,
        ),
        Rule(
            "new_word_share",
            "Words that the reference lacks",
            higher="Too many words are foreign to the real queries",
            lower="Too few words are new",
            absolute=0.02,
            relative=0.25,
        ),
    ],
    [Rule("repeated_word_rate", "Queries that have a word twice", "Words are repeated within queries", absolute=0.04)],
    [
        Rule(
            "word_order",
            "Evidence for the words' order over its reverse; shuffled gives 50%",
            lower="Words stand in an unnatural order",
            absolute=0.07,
        ),
    ],
    [
        Rule("distinct_query_share", "Distinct queries", lower="The same queries come again and again", absolute=0.05),
        Rule("distinct_word_share", "Distinct words", lower="The vocabulary is too narrow", relative=0.15),
        Rule("distinct_pair_share", "Distinct pairs of words", lower="The same phrases come too often", relative=0.1),
    ],
    [
        Rule("mean_words", "Mean length in words", _LONG, _SHORT, relative=0.15, is_share=False),
        Rule("mean_characters", "Mean length in characters", _LONG, _SHORT, relative=0.15, is_share=False),
        Rule(
            "length_distance",
            "Total variation distance from the reference's lengths, 0 to 1",
            _UNEVEN,
            absolute=0.08,
            is_share=False,
        ),
    ],
    [
        Rule(
            "word_distance",
            "Jensen-Shannon divergence from the reference's words, 0 to 1",
            "Words are used at other rates than in real queries",
            absolute=0.04,
            is_share=False,
        ),
        Rule("lsa_mean_cosine", "LSA: mean cosine with the indexed queries", _GENERIC, _REMOTE, 0, 0.25, False),
        Rule("lsa_above_0_7", "LSA: indexed queries with a cosine above 0.7", _GENERIC, _REMOTE, 0, 0.3, False),
        Rule("lsa_above_0", "LSA: indexed queries with a cosine above 0", _GENERIC, _REMOTE, 0, 0.15, False),
        Rule("lsa_zero_share", "LSA: queries with no indexed word", _REMOTE, _GENERIC, absolute=0.1),
    ],
    [
        Rule(name, description, "A classifier tells the queries from real ones", absolute=0.1, is_share=False)
        for name, description in {
            "worst_auc": "The worst judge's AUC against the reference; 0.5 is chance",
            "classifier_auc": "AUC by sentence embeddings",
            "character_auc": "AUC by character n-grams",
            "language_model_auc": "AUC by a language model's likelihoods and states",
        }.items()
    ],
    [
        Rule(
            "autocomplete_mrr",
            "Autocomplete's MRR on real prefixes, learnt from equally many queries",
            lower="An autocomplete learns less from the queries than from real ones",
            relative=0.15,
            is_share=False,
        ),
    ],
]

# How a finding words each figure's value.
_EVIDENCE = {
    "copy_rate": "{} of them",
    "same_words_rate": "{} of them",
    "new_pair_share": "{} of word pairs are new",
    "non_word_share": "{} are in no word list",
    "new_word_share": "{} are not in the log",
    "repeated_word_rate": "{} have a word twice",
    "word_order": "{} of the evidence favours it over its reverse",
    "distinct_query_share": "{} are distinct",
    "distinct_word_share": "{} of the words are distinct",
    "distinct_pair_share": "{} of word pairs are distinct",
    "mean_words": "{} words on average",
    "mean_characters": "{} characters on average",
    "word_distance": "on a scale from 0 to 1, they are {} from the log's",
    "lsa_mean_cosine": "their mean similarity to the log's is {}",
    "lsa_above_0_7": "each is close to {} of the log's",
    "lsa_above_0": "each is related to {} of the log's",
    "lsa_zero_share": "{} have none of the log's topic words",
    **dict.fromkeys(("worst_auc", "classifier_auc", "character_auc", "language_model_auc"), "its AUC is {}"),
    "autocomplete_mrr": "its MRR is {}",
}


def judge(estimates: Estimates, response: AssessResponse, *, may_flag: bool) -> None:
    """Add to `response` the figures that could be measured, and a finding for each group with a flagged one.

    `response` has its `lengths` already.
    """
    for group in GROUPS:
        findings = []
        for rule in group:
            if (estimate := estimates.get(rule.name)) is None:
                continue
            fault = rule.fault(estimate) if may_flag else ""
            response.figures.add(
                name=rule.name,
                description=rule.description,
                flagged=bool(fault),
                is_share=rule.is_share,
                **estimate._asdict(),
            )
            if fault:
                is_spread = rule.name == "length_distance"
                findings.append(_of_lengths(response.lengths) if is_spread else _finding(fault, rule, estimate))
        response.findings.extend(findings[:1])


def _finding(fault: str, rule: Rule, estimate: Estimate) -> str:
    ours, theirs = (show(value, rule.is_share) for value in estimate[:2])
    return f"{fault}: {_EVIDENCE[rule.name].format(ours)}, against {theirs} for real queries."


def _of_lengths(lengths: Sequence[LengthShare]) -> str:
    """Names the lengths whose share is furthest from the real one, since a distance says nothing of the direction."""
    extra_words = sum(each.words * (each.generated - each.held_out) for each in lengths)
    if abs(extra_words) < _NOTICEABLE_WORDS:
        fault, spans = _UNEVEN, [[each] for each in lengths]
    elif extra_words > 0:
        fault, spans = _LONG, [list(lengths[at:]) for at in range(1, len(lengths))]
    else:
        fault, spans = _SHORT, [list(lengths[:at]) for at in range(1, len(lengths))]
    span = max(spans, key=lambda span: sum(each.generated - each.held_out for each in span))
    ours, theirs = sum(each.generated for each in span), sum(each.held_out for each in span)
    if (most := span[-1].words) == len(lengths):
        words = f"{span[0].words} words or more"
    else:
        words = "one word" if most == 1 else f"{most} words" + " or fewer" * (len(span) > 1)
    return f"{fault}: {show(ours, True)} have {words}, against {show(theirs, True)} of real queries."
