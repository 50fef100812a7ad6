"""The client call that adds paraphrases to a table, through the synthesis service or the generation service."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from phrasemill.client.artifacts import Source, check_source
from phrasemill.client.data import DataCalls
from phrasemill.client.generation import GenerationCalls
from phrasemill.client.models import is_hub_name, is_model_name
from phrasemill.client.synthesis import SynthesisCalls
from phrasemill.core import corpus, scratch, store
from phrasemill.core.errors import InvalidInput, Unimplemented, explained_imports
from phrasemill.core.options import Options, build, partition, to_settings
from phrasemill.nn import card as cards
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_pb2 import ReadOptions
from phrasemill.v1.generation_pb2 import ParaphraseOptions
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.synthesis_pb2 import EstimateSynthesisResponse, SynthesisOptions
from phrasemill.v1.synthesis_result_pb2 import SynthesisResult

Rewrites = dict[str, list[str]]


@dataclass
class Augmented:
    text_column: str
    source_column: str
    """Where the original text is: `source`, unless the table had a column of that name."""
    rows: int = 0
    """The rows that were read."""
    written: int = 0
    rows_by_count: dict[int, int] = field(default_factory=dict)
    """How many rows got each number of paraphrases."""
    left_out: list[str] = field(default_factory=list)
    """The texts that got no paraphrase, whose rows are therefore not in the output."""
    synthesis: SynthesisResult | None = None
    """What a teacher was asked, and what was rejected."""
    generation: GenerationResult | None = None
    """With a paraphraser, why texts got no paraphrase."""


class AugmentCalls(SynthesisCalls, GenerationCalls, DataCalls):
    @explained_imports()
    def augment(
        self,
        file: str | Path,
        out: str | Path,
        count: int,
        *,
        column: str | None = None,
        model: Source | None = None,
        options: Options[Any] = None,
        settings: Iterable[str] = (),
        on_estimate: Callable[[EstimateSynthesisResponse], object] | None = None,
    ) -> Augmented:
        """Write to `out` up to `count` rows for each row of a table, each with a faithful paraphrase of its text.

        `model` is a paraphraser, which takes `ParaphraseOptions`, or a teacher, which takes `SynthesisOptions`.
        `settings` are more options, as `KEY=VALUE`; those under `read` say how to read the file.
        """
        from phrasemill.core.readers import table_writing, whole_tables

        check_source(file)
        if Path(file).resolve() == Path(out).resolve():
            raise InvalidInput(f"{out} is the input, whose rows would be lost; choose another name", "BAD_OUTPUT")
        reading, settings = partition(settings, ["read"])
        given = to_settings(options) if isinstance(options, Message) else options or {}
        has_server = given.get("base_url") or partition(settings, ["base_url"])[0]
        if paraphraser := None if model is None or has_server else self._paraphraser(model):
            decoding = build(ParaphraseOptions, options, [*settings, f"count={count}"])
            teacher = SynthesisOptions()
        else:
            teacher = build(SynthesisOptions, options, [*settings, f"count={count}"])
            teacher.model = str(model or teacher.model)
        read = build(SynthesisOptions, teacher, reading).read
        read.columns[:] = [column] if column else read.columns
        table = whole_tables.read_table(Path(file), read)
        table_writing.check_writable(table, Path(out))
        name = ".".join(map(str, [table.names[table.text], *table.within]))
        if not (texts := list(filter(None, dict.fromkeys(map(table.text_of, table.rows))))):
            raise InvalidInput(f"no row has a text in the column {name!r}; name another with --column", "NO_SOURCES")
        result = Augmented(name, table_writing.source_column(table), len(table.rows))
        if paraphraser:
            rewrites, result.generation = self._ask_paraphraser(texts, paraphraser, decoding)
        else:
            rewrites, result.synthesis = self._ask_teacher(texts, teacher, on_estimate)
        table_writing.write_rewritten(table, rewrites, Path(out))
        result.left_out = [text for text in texts if not rewrites.get(text)]
        counts = [len(rewrites.get(table.text_of(row), ())) for row in table.rows]
        result.written, result.rows_by_count = sum(counts), dict(sorted(Counter(counts).items(), reverse=True))
        return result

    def _paraphraser(self, model: Source) -> str | None:
        """The model's id in the generation service, unless it is a teacher. For a hub name, only its files can tell."""
        if not is_hub_name(model):
            return self.load_paraphraser(model) if _is_trained(model) else None
        try:
            return self.load_paraphraser(model)
        except (InvalidInput, Unimplemented) as error:
            if error.reason not in ("WRONG_TASK", "BAD_MODEL", Unimplemented.code):
                raise
        return None

    def _ask_paraphraser(
        self, texts: list[str], model: str, options: ParaphraseOptions
    ) -> tuple[Rewrites, GenerationResult]:
        """It is a job, so it resumes, and a text that the model cannot read costs only its own rows."""
        with scratch.download() as folder:
            corpus.write_groups(folder / corpus.FILE, ([text.encode(errors="replace").decode()] for text in texts))
            sources = self.upload("generation", corpus.GROUPS, [folder / corpus.FILE])
        result = self.paraphrase_corpus(model, sources, options)
        return dict(zip(texts, self.rows(result.corpus), strict=True)), result

    def _ask_teacher(
        self,
        texts: list[str],
        options: SynthesisOptions,
        on_estimate: Callable[[EstimateSynthesisResponse], object] | None,
    ) -> tuple[Rewrites, SynthesisResult]:
        """Only the texts leave this process, and none of the other columns."""
        options.read.CopyFrom(ReadOptions(format="lines"))
        with scratch.download() as folder:
            (file := folder / "texts.txt").write_text("".join(f"{text}\n" for text in texts), "utf-8", "replace")
            sources = self.provide("synthesis", file)
        if on_estimate:
            on_estimate(self.estimate_synthesis(sources, options))
        result = self.synthesize(sources, options)
        return {source: rest for source, *rest in self.rows(result.corpus)}, result


def _is_trained(model: Source) -> bool:
    """Whether `model` names a paraphraser, in the store or in a folder, and not a teacher."""
    if isinstance(model, Artifact) or is_model_name(model) or store.is_artifact_id(str(model)):
        return True
    with suppress(InvalidInput, OSError):  # A teacher's configuration may be nested, or its name no folder.
        return cards.task_of(cards.read_config(Path(model))) == cards.PARAPHRASE
    return (Path(model) / cards.FILE).exists()
