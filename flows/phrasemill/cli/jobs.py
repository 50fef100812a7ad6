"""`phrasemill jobs`: list, watch and cancel the services' jobs."""

from contextlib import suppress
from datetime import UTC
from typing import TYPE_CHECKING

import click

from phrasemill.cli.common import connect, json_option, print_json

if TYPE_CHECKING:
    from phrasemill.client import Client
    from phrasemill.v1.jobs_pb2 import Job


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def jobs(context: click.Context, as_json: bool) -> None:
    """List, watch and cancel the services' jobs."""
    if context.invoked_subcommand is None:
        context.invoke(list_jobs, as_json=as_json)


@jobs.command("list")
@click.option("--limit", type=int, help="The most jobs of each service.")
@json_option
def list_jobs(limit: int | None, as_json: bool) -> None:
    """Each service's newest jobs."""
    with connect() as client:
        found = [job for service in client.job_services() for job in client.jobs(service, limit)]
    _print(found, as_json)


@jobs.command()
@click.argument("job_id", metavar="ID")
@json_option
def watch(job_id: str, as_json: bool) -> None:
    """Follow a job until it ends. Ctrl-C leaves it running."""
    with connect() as client:
        job = client.wait(*_find(client, job_id), cancel_on_interrupt=False)
    _print([job], as_json)


@jobs.command()
@click.argument("job_id", metavar="ID")
def cancel(job_id: str) -> None:
    """Stop a job. Its work so far is kept, and the same request resumes it."""
    from phrasemill.core.errors import PhrasemillError

    with connect() as client:
        service, job = _find(client, job_id)
        client.cancel(service, job_id)
        with suppress(PhrasemillError):
            client.wait(service, job)
        _print([client.job(service, job_id)], False)


def _find(client: "Client", job_id: str) -> tuple[str, "Job"]:
    from phrasemill.core.errors import NotFound

    for service in client.job_services():
        with suppress(NotFound):
            return service, client.job(service, job_id)
    raise NotFound(f"there is no job {job_id[:80]!r}; see `phrasemill jobs`", "NO_SUCH_JOB")


def _print(found: list["Job"], as_json: bool) -> None:
    from phrasemill.cli.progress import status
    from phrasemill.v1.jobs_pb2 import JobState

    if as_json:
        print_json(found)
        return
    for job in found:
        state = JobState.Name(job.state).removeprefix("JOB_STATE_").lower()
        started = f"{job.start_time.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M}" if job.HasField("start_time") else ""
        detail = "" if state == "succeeded" else job.failure.message or status(job)
        click.echo(f"{job.id:<32} {state:<11} {started:<16} {detail}".rstrip())
