"""The five services, and how one is put together, for a server or for use in this process."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from phrasemill.core import cpus
from phrasemill.core.errors import explained_imports
from phrasemill.rpc.artifact_service import ArtifactService
from phrasemill.rpc.dispatch import Dispatcher, Service
from phrasemill.rpc.host import Host
from phrasemill.rpc.job_service import JobService


@dataclass(frozen=True)
class Wiring:
    port: int
    jobs_at_once: Callable[[], int] = lambda: 2
    offers_store: bool = True


SERVICES = {
    "cleaning": Wiring(7461),
    "synthesis": Wiring(7462),
    "training": Wiring(7463, jobs_at_once=lambda: pkgutil.resolve_name("phrasemill.training.slots:jobs_at_once")()),
    "generation": Wiring(7464),
    # Other teams call this one, and must not reach a store that it shares with the rest.
    "evaluation": Wiring(7465, offers_store=False),
}


@explained_imports()
def assemble(name: str, *, served: bool = False) -> tuple[Host, Dispatcher]:
    cpus.configure_threads()
    wiring = SERVICES[name]
    host = Host(name, jobs_at_once=wiring.jobs_at_once(), served=served)
    services: list[Service] = [pkgutil.resolve_name(f"phrasemill.{name}.service:{name.title()}Service")(host)]
    services.append(JobService(host, services))
    if wiring.offers_store:
        services.append(ArtifactService(host))
    return host, Dispatcher(services)
