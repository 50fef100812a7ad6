"""The registry of the five services, and how one is assembled, for a server or for use in this process."""

import os
import pkgutil
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from phrasemill.core import cpus
from phrasemill.core.errors import explained_imports
from phrasemill.rpc.artifact_service import ArtifactService
from phrasemill.rpc.dispatch import Dispatcher, Service
from phrasemill.rpc.host import Host
from phrasemill.rpc.job_service import JobService

if TYPE_CHECKING:
    from phrasemill.rpc.serving import Listening

SERVICES = {"cleaning": 7461, "synthesis": 7462, "training": 7463, "generation": 7464, "evaluation": 7465}
"""Each service's default gRPC port."""


@explained_imports()
def assemble(name: str, *, served: bool = False, offers_store: bool = True) -> tuple[Host, Dispatcher]:
    """The service's host, and a dispatcher of its RPCs and, if it offers its store, those for jobs and artifacts."""
    cpus.configure_threads()
    at_once = pkgutil.resolve_name("phrasemill.training.slots:jobs_at_once")() if name == "training" else 2
    host = Host(name, jobs_at_once=at_once, served=served, offers_store=offers_store)
    services: list[Service] = [pkgutil.resolve_name(f"phrasemill.{name}.service:{name.title()}Service")(host)]
    if name == "generation":
        services.append(pkgutil.resolve_name("phrasemill.generation.traffic.service:TrafficService")(host, services[0]))
    if offers_store:
        if name == "evaluation":
            services.append(pkgutil.resolve_name("phrasemill.evaluation.corpus_service:CorpusEvaluationService")(host))
        services += [JobService(host, services), ArtifactService(host)]
    return host, Dispatcher(services)


def serving(name: str, listening: "Listening", *, warm: bool = True) -> AbstractContextManager[list[str]]:
    """Serve one service for the length of a block; see `rpc.serving.running`.

    An evaluation server that other machines reach is taken for a replica for other teams, with no store and no jobs,
    unless PHRASEMILL_STORE names a store. So a private log is never copied to such a replica.
    """
    from phrasemill.rpc.serving import running

    is_replica = name == "evaluation" and listening.is_exposed and not os.environ.get("PHRASEMILL_STORE")
    return running(*assemble(name, served=True, offers_store=not is_replica), listening, warm=warm)
