import numpy as np
import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.dropin.trainer import ComputeMetrics

BY_HAND = """
import numpy as np

def results(prediction):
    ids, labels = (np.where(each == -100, tokenizer.pad_token_id, each) for each in prediction)
    hypotheses, references = (tokenizer.batch_decode(each, skip_special_tokens=True) for each in (ids, labels))
    return {
        "bleu": sacrebleu.corpus_bleu(hypotheses, [references]).score,
        "chrf": sacrebleu.corpus_chrf(hypotheses, [references]).score,
        "gen_len": np.mean([np.count_nonzero(row != tokenizer.pad_token_id) for row in ids]),
    }
"""


@pytest.mark.slow
def test_a_real_trainer_reports_the_figures_of_a_function_written_by_hand(run, tmp_path):
    import tokenizers
    import transformers

    words = ["<pad>", "</s>", "a", "b", "c", "d"]
    vocabulary = tokenizers.Tokenizer(tokenizers.models.WordLevel(dict(zip(words, range(6), strict=True)), "<pad>"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=vocabulary, pad_token="<pad>", eos_token="</s>")
    transformers.set_seed(0)
    shape = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=6, decoder_start_token_id=2, **shape)
    model = transformers.T5ForConditionalGeneration(config)
    rows = [{"input_ids": [2 + n % 4, 1], "labels": [2 + each % 4 for each in range(n)] + [1]} for n in range(3, 8)]

    def evaluate(compute_metrics, **more):
        how = {"per_device_eval_batch_size": 2, "predict_with_generate": True, "generation_max_length": 7}
        arguments = transformers.Seq2SeqTrainingArguments(tmp_path, use_cpu=True, report_to=[], **how, **more)
        collator = transformers.DataCollatorForSeq2Seq(tokenizer)
        trainer = transformers.Seq2SeqTrainer(model, arguments, collator, compute_metrics=compute_metrics)
        figures = trainer.evaluate(rows)
        return [figures[f"eval_{name}"] for name in ("bleu", "chrf", "gen_len")]

    expected = evaluate(run("import sacrebleu", BY_HAND, tokenizer=tokenizer))
    assert min(expected) > 0
    changed = run("from phrasemill.dropin import sacrebleu", BY_HAND, tokenizer=tokenizer)
    ours = ComputeMetrics(tokenizer, ["bleu", "chrf"])
    for figures in (evaluate(changed), evaluate(ours), evaluate(ours, batch_eval_metrics=True)):
        assert figures == pytest.approx(expected)


def test_logits_and_unknown_options_are_refused():
    with pytest.raises(InvalidInput, match="predict_with_generate"):
        ComputeMetrics(None)((np.zeros((1, 2, 3)), np.zeros((1, 2))))
    with pytest.raises(InvalidInput, match="unknown option 'use_stemmer'"):
        ComputeMetrics(None, use_stemmer=True)
