"""The Audit call: from a stream of queries to a verdict."""

import itertools
import statistics
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment.intake import MAX_CHARACTERS, Intake
from phrasemill.evaluation.audit import membership
from phrasemill.rpc.dispatch import Call
from phrasemill.text import ngrams
from phrasemill.v1.audit_pb2 import AuditOptions, AuditRequest, AuditResponse, MembershipTest
from phrasemill.v1.privacy_pb2 import Canary

SAMPLE = 100_000
"""The most members, and the most held-out queries, that are tested."""
MAX_CANARIES = 1000
MIN_QUERIES = 10
"""With fewer members or held-out queries, the membership tests could not fail, and so prove nothing."""
MIN_HELD_OUT = 20
_TESTABLE = 400
"""With fewer rare queries than this, the usual held-out tenth may fall short of `MIN_HELD_OUT` by chance."""
_STANDARD_ERRORS = 3
"""An AUC must be this many standard errors from 0.5 to fail. A release with no leak passes 99 times in 100."""


def audit(requests: Iterator[AuditRequest], call: Call) -> AuditResponse:
    first = next(requests, AuditRequest())
    members, held_out, canaries, releases = _receive(itertools.chain([first], requests), call)
    response = AuditResponse(member_count=len(members), held_out_count=len(held_out))
    overlap, secrets = membership.Overlap(members + held_out), _spaced([canary.text for canary in canaries])
    leaked: set[str] = set()
    for released in releases:
        response.released_count += len(released)
        overlap.add_released(released)
        if canaries:
            leaked.update(_spaced(released).str.extract_many(secrets.to_list(), overlapping=True).explode())
    if not response.released_count:
        raise InvalidInput("released has no queries; send some", "EMPTY_INPUT")
    for name in membership.TESTS if members and held_out else ():
        ours, theirs = np.split(overlap.scores(name), [len(members)])
        area, error = membership.auc(ours, theirs)
        failed = abs(area - 0.5) > max(first.options.max_advantage, _STANDARD_ERRORS * error)
        response.membership.add(name=name, auc=area, standard_error=error, failed=failed)
        if name == "whole":
            response.member_copy_rate, response.held_out_copy_rate = ours.mean(), theirs.mean()
    for kind in dict.fromkeys(canary.kind for canary in canaries):
        group = [(canary, secret) for canary, secret in zip(canaries, secrets, strict=True) if canary.kind == kind]
        response.canaries.add(
            kind=kind,
            planted=len(group),
            held_back=sum(canary.held_back for canary, _ in group),
            released=sum(secret in leaked for _, secret in group),
            exposure=statistics.fmean(canary.exposure for canary, _ in group),
        )
    response.findings.extend(_findings(response, canaries, first.options))
    response.passed = not response.findings
    return response


def _receive(
    requests: Iterator[AuditRequest], call: Call
) -> tuple[list[str], list[str], list[Canary], Iterator[list[str]]]:
    intakes = {name: Intake(name, SAMPLE, np.random.default_rng(0)) for name in ("members", "held_out")}
    canaries: list[Canary] = []
    for request in requests:
        call.check()
        for name, intake in intakes.items():
            intake.add(list(getattr(request, name)))
        canaries += request.canaries
        if len(canaries) > MAX_CANARIES:
            raise InvalidInput(f"there are over {MAX_CANARIES:,} canaries; send fewer", "TOO_MANY_CANARIES")
        if request.released:
            requests = itertools.chain([AuditRequest(released=request.released)], requests)
            break
    members, held_out = (intake.finish().sample["text"].to_list() for intake in intakes.values())
    return members, held_out, canaries, _released(requests, call)


def _released(requests: Iterator[AuditRequest], call: Call) -> Iterator[list[str]]:
    for request in requests:
        call.check()
        if request.members or request.held_out or request.canaries:
            raise InvalidInput("released must come last; send the members, held_out and canaries before it")
        if max(map(len, released := list(request.released)), default=0) > MAX_CHARACTERS:
            raise InvalidInput(f"a released query is over {MAX_CHARACTERS:,} characters; remove it", "QUERY_TOO_LONG")
        yield released


def _spaced(texts: list[str]) -> pl.Series:
    """With a space around each word, so that a search finds whole words only."""
    return ngrams.table(texts).select(" " + ngrams.words_of(pl.col("text")).list.join(" ") + " ").to_series()


def _findings(response: AuditResponse, canaries: Sequence[Canary], options: AuditOptions) -> Iterator[str]:
    min_held_out = MIN_HELD_OUT if response.member_count >= _TESTABLE else MIN_QUERIES
    if response.member_count < MIN_QUERIES:
        yield (
            f"Only {response.member_count} training queries are rare, so nothing was tested; check which column was "
            "read as the number of users, raise privacy.min_users and privacy.min_devices, or use --public."
        )
    elif response.held_out_count < min_held_out:
        yield "Too few rare queries are held out to test membership; hold out more with split.test and split.max_test."
    if failed := [test for test in response.membership if test.failed]:
        yield _membership_finding(max(failed, key=lambda test: abs(test.auc - 0.5)), response)
    if released := sum(group.released for group in response.canaries):
        yield f"{released} of {len(canaries)} planted secrets were released; keep the privacy rules at their defaults."
    unguarded = [canary.exposure for canary in canaries if not canary.held_back]
    if unguarded and (exposure := statistics.fmean(unguarded)) >= options.max_exposure:
        yield (
            f"The model has learnt planted secrets that nothing holds back (exposure {exposure:.1f} bits, where chance "
            "gives 1.4); keep the privacy rules at their defaults, or train for fewer steps."
        )


def _membership_finding(test: MembershipTest, response: AuditResponse) -> str:
    figures = (
        f"AUC {test.auc:.2f} by {test.name}; {response.member_copy_rate:.1%} of rare training queries and "
        f"{response.held_out_copy_rate:.1%} of held-out ones are copied"
    )
    if test.auc > 0.5:
        fix = "train for fewer steps, ask for fewer queries, or set privacy.min_listed_queries=30"
        return f"The release shows which queries the log has ({figures}); {fix}."
    return f"The release shows the log's queries by their absence ({figures}); ask for fewer queries, or use --epsilon."
