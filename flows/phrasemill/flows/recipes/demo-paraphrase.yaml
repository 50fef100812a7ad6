# The paraphrase half of `phrasemill demo`, on the model-written sample.
flow: paraphrase
train: [../sample/paraphrases_train.tsv]
test: [../sample/paraphrases_test.tsv]
training: {steps: 30, batch_tokens: 384, evaluate_every: 15}
scoring:
  metrics: [bleu, chrf, ter]
