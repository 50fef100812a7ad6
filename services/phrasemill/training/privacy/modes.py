"""Works out a request's privacy mode (public, rules or epsilon) and checks its options. Nothing here needs torch."""

from phrasemill.core.errors import InvalidInput
from phrasemill.nn import card as cards
from phrasemill.training.presets import Origin
from phrasemill.training.privacy import usefulness
from phrasemill.v1.personal_pb2 import PersonalDataOptions
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions

VERSION = 3
"""Raise it when the rules change, so that models trained under the old ones are not reused."""
_BY_STRICTNESS = (cards.PUBLIC, cards.EPSILON, cards.RULES)


def of(privacy: PrivacyOptions) -> str:
    return cards.EPSILON if privacy.HasField("epsilon") else cards.PUBLIC if privacy.public else cards.RULES


def of_model(privacy: PrivacyOptions, origin: Origin) -> str:
    """The trained model's mode. A model that has learnt one private log stays private, whatever it learns next."""
    return max(of(privacy), origin.privacy, key=_BY_STRICTNESS.index)


def personal_of_model(privacy: PrivacyOptions, origin: Origin) -> PersonalDataOptions:
    """The request's personal-data options plus those of earlier trainings, whose logs the model still holds."""
    earlier = origin.personal or PersonalDataOptions()
    return PersonalDataOptions(
        patterns=dict.fromkeys([*earlier.patterns, *privacy.personal.patterns]),
        allow=dict.fromkeys([*earlier.allow, *privacy.personal.allow]),
    )


def check(privacy: PrivacyOptions, options: TrainingOptions, origin: Origin) -> None:
    if origin.task != cards.QUERIES:
        raise InvalidInput("the privacy options are for query models; remove them", "INVALID_OPTION")
    if (personal := personal_of_model(privacy, origin)).ListFields():
        from phrasemill.text.personal_data import check as check_personal

        check_personal(personal)
    if of(privacy) != cards.EPSILON:
        return
    conflicts = {
        "a public log": privacy.public,
        "more than one worker": options.workers > 1,
        "minutes": options.HasField("minutes"),  # The speed depends on the log.
        "compile": options.compile,
        "r_drop": options.r_drop,
        "a first model that learnt a private log": origin.privacy != cards.PUBLIC,
    }
    for conflict in filter(conflicts.get, conflicts):
        raise InvalidInput(f"epsilon cannot be used with {conflict}; remove one of the two", "INVALID_OPTION")
    usefulness.check_model(privacy, options, origin)
