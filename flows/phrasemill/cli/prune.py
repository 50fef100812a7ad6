"""`phrasemill prune`."""

import time
from typing import TYPE_CHECKING

import click

from phrasemill.cli.common import connect, json_option, note, print_json

if TYPE_CHECKING:
    from phrasemill.client import Client


@click.command()
@click.option("--days", type=float, help="Keep whatever is newer than this. Default: 7.")
@click.option("--kind", "kinds", multiple=True, help="Also delete old artifacts of a kind, such as file; repeatable.")
@click.option("--dry-run", is_flag=True, help="Only say how much would be freed.")
@json_option
def prune(days: float | None, kinds: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Free disk space: the saved work, records and curves of old jobs, and what killed processes left behind.

    Running work and what it needs, the teacher's stored replies, privacy ledgers, models that have a name and, without
    --kind, all artifacts stay.
    """
    from phrasemill.client import wiring
    from phrasemill.client.evaluation import OWN_JOBS
    from phrasemill.core import options, spending
    from phrasemill.core.errors import InvalidInput
    from phrasemill.v1.jobs_pb2 import PruneJobsRequest

    if spending.KIND in kinds:
        fix = "to erase one, run `phrasemill data erase-ledger NAME`"
        raise InvalidInput(
            f"privacy ledgers are never pruned, as they keep runs in their budget; {fix}", "LEDGER_ENTRY"
        )
    days = options.resolve(PruneJobsRequest(days=days)).days
    with connect() as client:
        found = [each for kind in set(kinds) for each in client.artifacts(kind) if each.kind == kind]
        before = time.time() - days * 86_400
        old = [each for each in found if each.create_time.seconds <= before and _remove(client, each.id, dry_run)]
        freed = sum(file.size for artifact in old for file in artifact.files)
        services = [name for name, each in wiring.SERVICES.items() if each.offers_store] + [OWN_JOBS]
        answers = [client.prune(service, days, dry_run=dry_run) for service in services]
    litter = [answer.store_bytes for answer in answers]  # In a dry run, services that share a store all count it.
    freed += sum(answer.job_bytes for answer in answers) + (max(litter) if dry_run else sum(litter))
    if as_json:
        print_json({"bytes": freed, "artifacts": [artifact.id for artifact in old]})
    else:
        click.echo(f"{'Would free' if dry_run else 'Freed'} {freed / 1e6:,.1f} MB, with {len(old)} artifacts.")


def _remove(client: "Client", artifact_id: str, dry_run: bool) -> bool:
    """Whether the artifact goes. One that the store refuses to delete is named, and stays."""
    from phrasemill.core.errors import CannotProceed, NotFound

    try:
        (client.check_removal if dry_run else client.remove)(artifact_id)
    except NotFound:
        return False
    except CannotProceed as error:
        note(f"kept {artifact_id}: {error}")
        return False
    return True
