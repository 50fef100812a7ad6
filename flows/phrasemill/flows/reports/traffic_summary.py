"""Says in words what a traffic model holds of the real log, and what it assumes. All of it may be shared."""

from collections.abc import Iterator

from phrasemill.flows.reports.sharing import USERS
from phrasemill.flows.reports.verdict import count
from phrasemill.v1.traffic_pb2 import TrafficSummary


def describe(summary: TrafficSummary) -> Iterator[str]:
    if summary.head_queries:
        who = USERS.get(summary.user_kind, "searches")
        real = count(summary.head_queries, "real query", "real queries")
        yield (
            f"The traffic holds {real}, each from about {summary.threshold:.0f} or more {who}. They are about "
            f"{summary.head_share:.0%} of it, and the rest is generated."
        )
    elif summary.fitted:
        yield "The traffic has the log's frequencies, and all its queries are generated."
    yield from summary.assumptions
