# From pairs to a paraphraser and its scores. Every other paraphrase recipe starts from this one.
flow: paraphrase
cleaning:
  split: {dev: 0.03, max_dev: 2500}
scoring:
  metrics: [bleu, chrf, ter, meteor]
  confidence: true
