"""The report's lines on how the log was protected, and on the audit. They hold figures, and no text of the log."""

from collections.abc import Iterator

from phrasemill.core import corpus
from phrasemill.flows.reports.verdict import Line, count
from phrasemill.v1.audit_pb2 import AuditResponse
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyResult

_MANY_REPLACED = 0.25
_UNITS = {
    "user": "each user, with all their queries",
    "device": "each id, with all its queries (the ids may be cookies or devices, of which a person has several)",
    "query": "each distinct query (the log has no user ids)",
    "opening": "each search, with its keystrokes and all searches that start like it (the log has no user ids)",
}


def describe(privacy: PrivacyResult) -> Iterator[str]:
    if privacy.catalog_columns:
        yield f"The catalogue's columns: {', '.join(privacy.catalog_columns)}. For others, set catalog.read.columns."
    if privacy.HasField("guarantee"):
        yield from of_guarantee(privacy.guarantee)
    elif privacy.mode == "public":
        yield "The log was declared public, so the privacy rules were off."
    else:
        share, left_out = privacy.replaced_words / max(1, privacy.words), sum(privacy.left_out.values())
        yield (
            f"The privacy rules replaced {share:.1%} of the words as rare and left out "
            f"{count(left_out, 'query', 'queries')}. {_counted(privacy)} "
            f"Word lists: {', '.join(privacy.languages) or 'en'}."
        )
        if share > _MANY_REPLACED and privacy.min_listed_queries > 1:
            yield (
                "That many stand-ins spoil the queries. They include listed words in fewer than "
                f"{privacy.min_listed_queries} queries, which `markov` would copy. Use the default model, or a larger "
                "log."
            )
        elif share > _MANY_REPLACED:
            yield "That many stand-ins spoil the queries. Use a larger log, user ids, or --epsilon."


def _counted(privacy: PrivacyResult) -> str:
    """What it takes for a text to be common."""
    who = "cookies or devices" if privacy.user_kind == corpus.DEVICE else "people"
    anonymous = "The log has no user ids, so the stricter rule applied"
    if privacy.has_users:
        return f"Rare means typed by fewer than {privacy.min_users:,} {who}."
    return f"{anonymous}, beside its counts of {who}." if privacy.has_user_counts else f"{anonymous}."


def of_guarantee(guarantee: Guarantee) -> Iterator[str]:
    unit = _UNITS[guarantee.unit]
    yield f"Differential privacy protects {unit}, at ε = {guarantee.epsilon:g} and δ = {guarantee.delta:g}."
    yield (
        f"The ledger “{guarantee.ledger}” stood at ε = {guarantee.total_epsilon:g} and δ = {guarantee.total_delta:g} "
        f"after {count(guarantee.total_runs, 'run')}."
    )


def with_audit(lines: list[Line], privacy: PrivacyResult, audit: AuditResponse | None) -> list[Line]:
    """A verdict, with the audit's outcome in it."""
    rules = [Line(text) for text in describe(privacy)]
    if audit is None:
        return [*lines, *rules]
    if audit.passed:
        worst = max((test.auc for test in audit.membership), key=lambda auc: abs(auc - 0.5), default=None)
        detail = "" if worst is None else f": the strongest membership test has an AUC of {worst:.2f}, and chance 0.5"
        return [lines[0], Line(f"The privacy audit passed{detail}.", "good"), *lines[1:], *rules]
    if privacy.mode == "rules":
        findings = (Line(each, "bad") for each in audit.findings)
        return [Line("The privacy audit failed, so nothing was released.", "bad"), *findings, *lines[1:], *rules]
    return [
        *lines,
        *rules,
        *(Line(f"The audit, which does not decide here: {each}", "warn") for each in audit.findings),
    ]
