"""What the references' language means for each metric."""

_BLEU_TOKENIZERS = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}  # sacreBLEU's


def bleu_tokenizer(language: str) -> str:
    return _BLEU_TOKENIZERS.get(language, "13a")
