# Staged pre-training of a small Transformer from scratch (Skurzhanskyi, Marchenko and Anisimov, 2024). For 1+2+3:
#   phrasemill run staged --pretrain paranmt.tsv --pretrain llm.tsv --train qqp.tsv --test test.tsv --out DIR
flow: paraphrase
training:
  model: transformer-small
# The published method has no check of faithfulness, and rewrites each text whole.
generation: {faithful: false, by_sentence: false}
