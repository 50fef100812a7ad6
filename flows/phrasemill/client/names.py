"""Client calls that set, list and resolve the names of models, such as `queries@current`."""

from phrasemill.client.artifacts import ArtifactCalls, Source
from phrasemill.client.models import is_model_name, provide_model
from phrasemill.client.stubs import ArtifactServiceStub
from phrasemill.core.errors import NotFound
from phrasemill.core.names import check_name
from phrasemill.v1 import artifacts_pb2 as pb


class NameCalls(ArtifactCalls):
    def set_name(self, name: str, model: Source) -> pb.Name:
        """Point a name at a model: a folder, an artifact, or the one that another name has now."""
        check_name(name)
        model_id = self.resolve(str(model)) if is_model_name(model) else provide_model(self, "generation", model)
        return self._names.SetName(pb.SetNameRequest(name=name, model=model_id)).name

    def names(self, name: str | None = None) -> list[pb.Name]:
        """Every name that has a model or, newest first, every version of one name."""
        return [each.name for each in self._names.ListNames(pb.ListNamesRequest(name=name))]

    def resolve(self, name: str) -> str:
        """The id that a name points to now. Anything but a name is returned as it is."""
        if not is_model_name(name):
            return name
        if not (model := self.names(name)[0].model):
            raise NotFound(f"the name {name} was removed; see `phrasemill data names {name}`", "NO_SUCH_MODEL")
        return model

    def remove_name(self, name: str) -> None:
        self._names.DeleteName(pb.DeleteNameRequest(name=name))

    @property
    def _names(self) -> ArtifactServiceStub:
        return self.stub("generation", ArtifactServiceStub)
