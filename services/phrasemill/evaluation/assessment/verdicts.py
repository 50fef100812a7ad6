"""The rules that flag a figure as too far from the real one, and the plain-language finding for each."""

from dataclasses import dataclass

from phrasemill.core.figures import show
from phrasemill.evaluation.assessment.estimates import Estimate, Estimates
from phrasemill.v1.assessment_pb2 import AssessResponse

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
_LONG, _SHORT = "The queries are too long", "The queries are too short"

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
            "Lengths are spread unlike those of real queries",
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
        Rule(
            "classifier_auc",
            "A classifier's AUC against the reference; 0.5 is chance",
            "A classifier tells the queries from real ones",
            absolute=0.1,
            is_share=False,
        ),
    ],
]


def judge(estimates: Estimates, response: AssessResponse, *, may_flag: bool) -> None:
    """Add to `response` the figures that could be measured, and a finding for each group with a flagged one."""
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
                ours, theirs = (show(value, rule.is_share) for value in estimate[:2])
                findings.append(f"{fault}: {rule.name} is {ours}, against {theirs} for held-out real queries.")
        response.findings.extend(findings[:1])
