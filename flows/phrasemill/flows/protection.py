"""What people are told of how a log was protected, and of its audit. It is figures, and no text of the log."""

from collections.abc import Iterator

from phrasemill.flows.verdict import Line, count
from phrasemill.v1.audit_pb2 import AuditResponse
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyResult

_MANY_REPLACED = 0.25
_UNITS = {"user": "each user, with all their queries", "query": "each distinct query (the log has no user ids)"}


def describe(privacy: PrivacyResult) -> Iterator[str]:
    if privacy.HasField("guarantee"):
        yield from of_guarantee(privacy.guarantee)
    elif privacy.mode == "public":
        yield "The log was declared public, so the privacy rules were off."
    else:
        share, left_out = privacy.replaced_words / max(1, privacy.words), sum(privacy.left_out.values())
        counted = "distinct users" if privacy.has_users else "the stricter rule for a log without user ids"
        if privacy.has_user_counts and not privacy.has_users:
            counted = f"the log's counts of users, and {counted}"
        yield (
            f"The privacy rules replaced {share:.1%} of the words as rare and left out "
            f"{count(left_out, 'query', 'queries')}, going by {counted}."
        )
        if share > _MANY_REPLACED:
            yield (
                "That many stand-ins spoil the queries. If the log is not in English, set privacy.languages; if "
                "its language has no list, use a larger log, or --epsilon."
            )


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
