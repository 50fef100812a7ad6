"""METEOR 1.5 for English (Denkowski and Lavie 2014), without Java.

The numbers equal those of `java -jar meteor-1.5.jar HYP REF -l en -norm`, on a 0-100 scale.
`docs/meteor.md` describes the behaviour and credits its sources.
"""

from phrasemill.evaluation.meteor.formula import SIGNATURE, aggregate
from phrasemill.evaluation.meteor.scorer import MAX_WORDS, english_share, statistics

__all__ = ["MAX_WORDS", "SIGNATURE", "aggregate", "english_share", "statistics"]
