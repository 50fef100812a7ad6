"""`phrasemill synthesize`: have an LLM paraphrase a file's texts, to make training data."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli.common import connect, json_option, note, print_json, say_read, seed_option, set_option

if TYPE_CHECKING:
    from phrasemill.v1.synthesis_pb2 import EstimateSynthesisResponse
    from phrasemill.v1.synthesis_result_pb2 import Spend, SynthesisResult

_PATH = click.Path(path_type=Path)
_SHOWN_CHARS = 100


@click.command()
@click.argument("file", required=False)
@click.option("--out", type=_PATH, help="The groups: each source, then its rewrites. Its extension names the format.")
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server. Without one, the teacher runs locally.")
@click.option("--model", metavar="NAME", help="A model of that server, or a hub name or folder to run locally.")
@click.option("--prompt", "prompt_file", type=_PATH, help="A prompt file, with {source} where the source goes.")
@click.option("--write-sources", type=int, metavar="N", help="Have the teacher write N sources, in place of FILE.")
@click.option("--source-prompt", "source_prompt_file", type=_PATH, help="A prompt file for writing them.")
@click.option("--batch", is_flag=True, default=None, help="Use OpenAI's Batch API.")
@click.option("--rejects", type=_PATH, help="Also write each rejected rewrite and its reason here, as JSON lines.")
@click.option("--estimate", "estimate_only", is_flag=True, help="Only say what the run would buy.")
@seed_option
@set_option
@json_option
def synthesize(
    file: str | None,
    out: Path | None,
    prompt_file: Path | None,
    source_prompt_file: Path | None,
    rejects: Path | None,
    estimate_only: bool,
    settings: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> None:
    """Have an LLM rewrite each text of FILE twice, and keep the rewrites that pass the filters.

    Every reply is stored, so a rerun, a longer file or other filters cost only what is new. A key is read from
    OPENAI_API_KEY, and goes only to the address in OPENAI_BASE_URL or, if that is unset, to OpenAI.
    """
    from phrasemill.client.synthesis import read_prompt
    from phrasemill.core import options, outputs
    from phrasemill.core.readers.formats import check_output
    from phrasemill.v1.synthesis_pb2 import SynthesisOptions

    if out is None and not estimate_only:
        raise click.UsageError("Missing option '--out'.")
    files = {"prompt": prompt_file, "source_prompt": source_prompt_file}
    prompts = {name: read_prompt(path) for name, path in files.items() if path}
    chosen = options.build(SynthesisOptions, {**flags, **prompts}, settings)
    written = [path for path in (out, rejects) if path]
    named = [path.resolve() for path in (*written, *files.values(), Path(file) if file else None) if path]
    for path in written:
        outputs.check_destination(path)
        if named.count(path.resolve()) > 1:
            raise click.UsageError(f"{path} is named twice, and would be overwritten; choose another name.")
    with connect() as client:
        if out:
            check_output(out)
        estimate = client.estimate_synthesis(file, chosen)
        say_read(estimate.readings)
        if out is None or estimate_only:
            print_json(estimate) if as_json else click.echo(describe_estimate(estimate))
            return
        note(describe_estimate(estimate))
        result = client.synthesize(file, chosen)
        client.save_corpus(result.corpus, out)
        if rejects:
            with client.opened(result.rejects) as folder, outputs.atomic_file(rejects) as draft:
                shutil.copyfile(folder / result.rejects.files[0].name, draft)
    print_json(result) if as_json else click.echo(_describe_result(result))
    if result.unanswered:
        note(f"{result.unanswered:,} requests have no reply; the same command sends only those again")


def _describe_spend(spend: "Spend") -> str:
    cost = f", cost {spend.cost:,.4f}" if spend.HasField("cost") else ""
    return f"{spend.requests:,} replies, {spend.input_tokens:,} tokens in and {spend.output_tokens:,} out{cost}"


def describe_estimate(estimate: "EstimateSynthesisResponse") -> str:
    expected = estimate.expected
    lines = [f"{estimate.sources:,} sources for {estimate.teacher}; {estimate.stored:,} replies are stored"]
    if expected.requests:
        lines.append(f"to buy, roughly: {_describe_spend(expected)}")
        if estimate.most_replies > estimate.stored + expected.requests:
            lines.append(f"sources that fall short are asked again, up to {estimate.most_replies:,} replies in all")
        for name, need in [("cap_tokens", expected.input_tokens + expected.output_tokens), ("cap_cost", expected.cost)]:
            if estimate.HasField(name):  # type: ignore[arg-type]
                cap = getattr(estimate, name)
                warning = f", which is too low to finish; raise it with --set {name}=N" if need > cap else ""
                lines.append(f"the run stops at {name}={cap:,}{warning}")
    return "\n".join(lines)


def _describe_result(result: "SynthesisResult") -> str:
    asked = result.kept + sum(result.rejected.values())
    lines = [
        f"kept {result.kept:,} of {asked:,} rewrites ({result.kept / asked:.0%}), "
        f"for {result.groups:,} of {result.sources:,} sources",
        f"the job bought {_describe_spend(result.spend)}, and reused {result.reused:,}",
        *(f"not sent, {reason}: {count:,}" for reason, count in sorted(result.skipped.items())),
    ]
    counts = {"": result.kept, **result.rejected}
    for reason in sorted(counts, key=lambda reason: (bool(reason), -counts[reason], reason)):
        lines.append(f"{f'rejected, {reason}' if reason else 'kept'}: {counts[reason]:,}")
        for sample in result.samples:
            if sample.reason == reason:
                texts = " -> ".join(repr(text[:_SHOWN_CHARS]) for text in (sample.source, sample.rewrite) if text)
                # A failed request is shown by its row alone, as errors never quote a source.
                shown = texts if sample.rewrite else ""
                lines.append(" ".join(filter(None, [f"  row {sample.row}:", shown, sample.detail.partition(": ")[0]])))
    return "\n".join(lines)
