"""`phrasemill prune`."""

import time

import click

from phrasemill.cli.common import connect, json_option, print_json


@click.command()
@click.option("--days", type=float, help="Keep whatever is newer than this. Default: 7.")
@click.option("--kind", "kinds", multiple=True, help="Also delete old artifacts of a kind, such as file; repeatable.")
@click.option("--dry-run", is_flag=True, help="Only say how much would be freed.")
@json_option
def prune(days: float | None, kinds: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Free disk space: the saved work of stopped jobs, and what killed processes left behind.

    Running jobs, the teacher's stored replies, models that have a name and, without --kind, all artifacts stay.
    """
    from phrasemill.client import wiring
    from phrasemill.core import options
    from phrasemill.v1.jobs_pb2 import PruneJobsRequest

    days = options.resolve(PruneJobsRequest(days=days)).days
    with connect() as client:
        found = [each for kind in set(kinds) for each in client.artifacts(kind) if each.kind == kind]
        named = {each.model for each in client.names_in_every_store()} if found else set()
        before = time.time() - days * 86_400
        old = [each for each in found if each.create_time.seconds <= before and each.id not in named]
        for artifact in [] if dry_run else old:
            client.remove(artifact.id)
        freed = sum(file.size for artifact in old for file in artifact.files)
        services = [name for name, each in wiring.SERVICES.items() if each.offers_store]
        answers = [client.prune(service, days, dry_run=dry_run) for service in services]
    litter = [answer.store_bytes for answer in answers]  # In a dry run, services that share a store all count it.
    freed += sum(answer.job_bytes for answer in answers) + (max(litter) if dry_run else sum(litter))
    if as_json:
        print_json({"bytes": freed, "artifacts": [artifact.id for artifact in old]})
    else:
        click.echo(f"{'Would free' if dry_run else 'Freed'} {freed / 1e6:,.1f} MB, with {len(old)} artifacts.")
