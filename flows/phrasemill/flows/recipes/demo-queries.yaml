# The query half of `phrasemill demo`, on the model-written sample.
flow: queries
input: [../sample/search_log.csv]
cleaning:
  split: {dev: 0.05, test: 0.15}
training: {epochs: 2, batch_tokens: 256}
generation: {count: 100}
traffic: {requests: 2500}
