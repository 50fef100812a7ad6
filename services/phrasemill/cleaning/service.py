"""The cleaning service's RPCs. The engine is imported only when a job runs, so that a repeat returns at once."""

from datetime import UTC, date, datetime, timedelta

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import LOG
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1 import cleaning_pb2 as pb
from phrasemill.v1.cleaning_result_pb2 import CleaningResult

VERSION = 6
_DAYS_AGO = {"today": 0, "yesterday": 1}


class CleaningService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["CleaningService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def warm(self) -> None:
        import phrasemill.cleaning.pipeline  # noqa: F401

    def clean_queries(self, request: pb.CleanQueriesRequest, call: Call) -> pb.CleanQueriesResponse:
        store = self._host.store
        # A log is deleted after its job, whose result must still be found. Only the work needs it.
        kinds = [store.get(each, "file", "queries").kind for each in request.inputs if not each.startswith(f"{LOG}-")]
        if request.options.last_day:  # The job's key must hold the date itself.
            request.options.last_day = _date(request.options.last_day).isoformat()
        if request.options.per_user:
            _check_per_user(request.options, kinds)
        if request.options.personal.ListFields():
            from phrasemill.text import personal_data

            personal_data.check(request.options.personal)

        def work(job: JobContext) -> CleaningResult:
            from phrasemill.cleaning import pipeline

            return pipeline.clean_queries(request, store, job)

        return pb.CleanQueriesResponse(job=self._host.jobs.submit("clean-queries", VERSION, request, work))

    def clean_pairs(self, request: pb.CleanPairsRequest, call: Call) -> pb.CleanPairsResponse:
        store = self._host.store
        for artifact in (*request.inputs, *request.exclude_pairs):
            store.get(artifact, "file", "groups")
        for artifact in request.exclude_texts:
            store.get(artifact, "file", "groups", "queries")
        if request.options.min_words > request.options.max_words:
            raise InvalidInput("min_words is over max_words; lower it", "INVALID_OPTION")

        def work(job: JobContext) -> CleaningResult:
            from phrasemill.cleaning import pipeline

            return pipeline.clean_pairs(request, store, job)

        return pb.CleanPairsResponse(job=self._host.jobs.submit("clean-pairs", VERSION, request, work))


def _date(text: str) -> date:
    try:
        return datetime.now(UTC).date() - timedelta(_DAYS_AGO[text]) if text in _DAYS_AGO else date.fromisoformat(text)
    except ValueError:
        raise InvalidInput(
            "last_day takes a date such as 2024-01-31, `today` or `yesterday`", "INVALID_OPTION"
        ) from None


def _check_per_user(options: pb.QueryCleaningOptions, kinds: list[str]) -> None:
    shared = {"split.sample": options.split.sample, "min_count": options.min_count, "min_users": options.min_users}
    for name, value in shared.items():
        if value:
            problem = f"{name} makes one user's rows depend on those of others, which per_user rules out"
            raise InvalidInput(f"{problem}; unset it", "INVALID_OPTION")
    if options.last_days and not options.last_day:
        problem = "with differential privacy, the period may not depend on whose search was the last"
        raise InvalidInput(f"{problem}; set last_day to a date, `today` or `yesterday`", "INVALID_OPTION")
    if "queries" in kinds:
        problem = "per_user cannot take a corpus, in which users' rows may be merged already"
        raise InvalidInput(f"{problem}; give the log itself", "INVALID_OPTION")
