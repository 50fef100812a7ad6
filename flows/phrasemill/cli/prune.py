"""`phrasemill prune`: free disk space by removing old jobs' saved work and, if asked, old artifacts."""

import click

from phrasemill.cli.common import connect, json_option, note, print_json


@click.command()
@click.option("--days", type=float, help="Keep whatever is newer than this. Default: 7.")
@click.option("--kind", "kinds", multiple=True, help="Also delete old artifacts of a kind, such as file; repeatable.")
@click.option("--dry-run", is_flag=True, help="Only say how much would be freed.")
@json_option
def prune(days: float | None, kinds: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Free disk space: old jobs' saved work, records and curves, runs' copies of logs, and what killed processes left.

    Running work and what it needs, the teacher's stored replies, privacy ledgers, secret keys and models that have a
    name stay. So do, without --kind, all models and whatever you fetched, uploaded or cleaned yourself.
    """
    from phrasemill.client import working_copies
    from phrasemill.core import options, pruning
    from phrasemill.core.store import LOG, Store
    from phrasemill.v1.jobs_pb2 import PruneJobsRequest

    days = options.resolve(PruneJobsRequest(days=days)).days
    with connect() as client:
        copies = working_copies.prune(client, days, dry_run)
        old = client.prune_artifacts([LOG, *kinds], days, dry_run=dry_run)
        answers = [client.prune(service, days, dry_run=dry_run) for service in client.job_services()]
    for each in old:
        if each.kept_because:
            note(f"kept {each.artifact.id}: {each.kept_because}")
    found = [*copies, *(each.artifact for each in old if not each.kept_because)]
    deleted = {artifact.id: artifact for artifact in found}.values()  # A dry run may count one twice.
    # This home has leftovers of its own, such as downloads, even if all the services are remote.
    leftovers = [pruning.sweep(Store(), days, dry_run), *(answer.store_bytes for answer in answers)]
    freed = max(leftovers) if dry_run else sum(leftovers)  # In a dry run, services that share a store all count them.
    freed += sum(answer.job_bytes for answer in answers) + sum(file.size for each in deleted for file in each.files)
    if as_json:
        print_json({"bytes": freed, "artifacts": [artifact.id for artifact in deleted]})
    else:
        click.echo(f"{'Would free' if dry_run else 'Freed'} {freed / 1e6:,.1f} MB, with {len(deleted)} artifacts.")
