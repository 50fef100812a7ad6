"""A query report's statement for a privacy officer: what may be shared, how the log was protected, and what was not."""

import re
from collections.abc import Iterator, Sequence
from typing import TypedDict

from phrasemill.client import traffic_files
from phrasemill.core import corpus, options
from phrasemill.core.readers import known
from phrasemill.flows.reports.verdict import Line, count, listed
from phrasemill.v1.audit_pb2 import AuditOptions, AuditResponse
from phrasemill.v1.cleaning_result_pb2 import Reading
from phrasemill.v1.privacy_pb2 import PrivacyOptions, PrivacyResult
from phrasemill.v1.recipes_pb2 import QueryRecipe
from phrasemill.v1.traffic_pb2 import TrafficSummary

_THRESHOLDS = ("min_users", "min_devices", "min_wordings", "head_users")
USERS = {corpus.PERSON: "people", corpus.DEVICE: "cookies or devices"}
_TEMPLATED_FILES = {traffic_files.FILES[name] for name in traffic_files.TEMPLATED}
_COMMON = (
    "What many users searched for. Common queries, words and topics can appear, and show what the business is about."
)
_PATTERNS = (
    "Names and private subjects that many people typed. The patterns for personal data find addresses, numbers and "
    "e-mail addresses, and miss some of those."
)


class Sharing(TypedDict):
    text: str
    """The report's first line."""
    tone: str
    private: bool
    """This report may not be shared."""
    released: bool
    """Its run released files."""
    facts: dict[str, str]
    not_protected: list[str]


def statement(
    recipe: QueryRecipe,
    privacy: PrivacyResult,
    readings: Sequence[Reading],
    traffic: TrafficSummary,
    *,
    files: Sequence[str],
    audit: AuditResponse | None,
    is_rejected: bool,
) -> Sharing:
    """A report with epsilon is private if it has an `audit`."""
    asked = options.resolve(options.build(PrivacyOptions, recipe.privacy))
    limits = options.resolve(options.build(AuditOptions, recipe.audit))
    has_failed = bool(privacy.mode == "rules" and audit and not audit.passed)
    is_private = has_failed or bool(privacy.mode == "epsilon" and audit)
    if is_private:
        first = _of_private_report(has_failed)
    elif is_rejected:
        first = Line("Nothing was released, since the model was rejected. Only this report is new.", "bad")
    else:
        first = _of_release(privacy.mode, files, _loosened(asked, limits))
    facts = {
        "Mode": _mode(privacy),
        "User column": _user_column(readings, recipe.cleaning.read.user_column),
        "Users": _users(privacy, traffic),
        "Period": _period(traffic),
        **({"Thresholds": _thresholds(privacy, asked)} if privacy.mode == "rules" else {}),
        **({"Real queries in the traffic": _head(traffic)} if recipe.HasField("traffic") else {}),
        "Audit": _audit(privacy.mode, audit, limits),
    }
    return {
        "text": first.text,
        "tone": first.tone,
        "private": is_private,
        "released": not (is_private or is_rejected),
        "facts": facts,
        "not_protected": list(_not_protected(privacy, traffic.fitted and recipe.HasField("traffic"))),
    }


def _of_private_report(has_failed: bool) -> Line:
    if has_failed:
        return Line("Share nothing. The privacy audit failed, and this report's samples may give away the log.", "bad")
    return Line(
        "Do not share this report: its figures of the real log are outside the guarantee. The released files have a "
        "report of their own.",
        "bad",
    )


def _of_release(mode: str, files: Sequence[str], loosened: Sequence[str]) -> Line:
    names = listed([*files, "this report"])
    if mode == "public":
        text, tone = f"Share {names} only with those who may see the real log: it was declared public.", "warn"
    else:
        kept = "the private report" if mode == "epsilon" else "the model"
        text, tone = f"May be shared: {names}. May not be shared: the real log and {kept}.", "good"
    if mode == "rules" and loosened:
        text, tone = f"{text} The recipe protects less than the default does, in {listed(loosened)}.", "warn"
    if templated := [name for name in files if name in _TEMPLATED_FILES]:
        text, tone = f"{text} The URL, body and headers that you gave are in {listed(templated)}.", "warn"
    return Line(text, "good" if tone == "good" else "warn")


def _loosened(asked: PrivacyOptions, limits: AuditOptions) -> list[str]:
    usual, usual_limits = options.resolve(PrivacyOptions()), options.resolve(AuditOptions())
    lower = [key for key in _THRESHOLDS if getattr(asked, key) < getattr(usual, key)]
    higher = [key for key in ("max_advantage", "max_exposure") if getattr(limits, key) > getattr(usual_limits, key)]
    return [*(f"privacy.{key}" for key in lower), *(f"audit.{key}" for key in higher)]


def _mode(privacy: PrivacyResult) -> str:
    if privacy.mode == "epsilon":
        return f"Differential privacy, at ε = {privacy.guarantee.epsilon:g} and δ = {privacy.guarantee.delta:g}."
    if privacy.mode == "public":
        return "Public. The privacy rules were off."
    return "Rules and an audit. They lower the risk of a leak, and are not a guarantee."


def _user_column(readings: Sequence[Reading], given: str) -> str:
    """A name is shown only if the recipe gave it or it is a usual one, as a file's first row may be no header."""

    def of(reading: Reading) -> str:
        if not (name := reading.user or reading.users):
            return "none"
        is_safe = name == given or re.fullmatch(r"column \d{1,3}", name) or known.find([name], *USERS, "users")
        held = f"{'ids' if reading.user else 'counts'} of {USERS.get(reading.user_kind, 'users')}"
        return f"“{name}”, taken for {held}" if is_safe else f"one with an unusual name, taken for {held}"

    text = "; ".join(dict.fromkeys(map(of, readings))) or "not known, since the log was cleaned before"
    return f"{text[0].upper()}{text[1:]}."


def _users(privacy: PrivacyResult, traffic: TrafficSummary) -> str:
    trained_on = privacy.guarantee.noisy_units * (privacy.guarantee.unit in ("user", "device"))
    if users := traffic.noisy_users or trained_on:
        about = f"About {float(f'{users:.3g}'):,.0f}{'' if traffic.noisy_users else ' were trained on'}"
        return f"{users:,}." if privacy.mode == "public" else f"{about}, by a noisy count."
    return "Not counted." if privacy.has_users and privacy.mode != "epsilon" else "Not known: the log has no user ids."


def _period(traffic: TrafficSummary) -> str:
    if traffic.first_day:
        return f"{traffic.first_day} to {traffic.last_day}. Days with few users at either end are left out."
    return (
        "Not known: the log has no times, or too few users."
        if traffic.fitted
        else "Not known: no traffic model was fitted."
    )


def _thresholds(privacy: PrivacyResult, asked: PrivacyOptions) -> str:
    by_users = f"fewer than {privacy.min_users:,} {USERS.get(privacy.user_kind, 'users')} typed it"
    if privacy.has_users:
        return f"A query, word or phrase is held back as rare if {by_users}."
    queries = f"A query is held back if {by_users}" if privacy.has_user_counts else "Every real query is held back"
    return f"{queries}. A word or phrase is if fewer than {asked.min_wordings:,} different searches hold it."


def _head(traffic: TrafficSummary) -> str:
    if not traffic.head_queries:
        return "None."
    text = f"{count(traffic.head_queries, 'query', 'queries')}, with {traffic.head_share:.0%} of the searches"
    if users := USERS.get(traffic.user_kind):
        return f"{text}: those whose noisy count of {users} reached {traffic.threshold:.0f}."
    return f"{text}."


def _audit(mode: str, audit: AuditResponse | None, limits: AuditOptions) -> str:
    if audit is None:
        return "It is in the private report, and decides nothing."
    limit = f"A membership test may have an AUC of 0.5 ± {limits.max_advantage:g}, and no planted secret may come out."
    return f"{'Passed' if audit.passed else 'Failed'}{'' if mode == 'rules' else ', and decides nothing'}. {limit}"


def _not_protected(privacy: PrivacyResult, has_traffic: bool) -> Iterator[str]:
    if privacy.mode == "public":
        yield "Anything in the log. The files may repeat any real query, also one with personal data."
        return
    yield _COMMON
    if has_traffic:
        yield "The log's size and rhythm. The traffic shows roughly how often and when its popular queries were made."
    yield _PATTERNS
    if privacy.mode == "epsilon":
        if privacy.guarantee.unit in ("user", "device"):
            yield "A person who has several ids. The guarantee holds for each id, and is weaker for them together."
        else:
            yield "People. The log has no user ids, so ε covers one query, and not all that one person searched for."
        yield "Many releases taken together. Each training weakens the guarantee, and the ledger gives the total ε."
        return
    if privacy.has_users or privacy.has_user_counts:
        yield f"One person who passes for {privacy.min_users:,}, with several accounts or cookies."
    else:
        yield "One person who passes for many, by wording a secret in many ways. Without ids, people are not counted."
    yield "A guess about one query, by someone who has many releases or knows much of the log."
    yield "The log, from someone who has the model. Its files can confirm that a guessed query was made."
