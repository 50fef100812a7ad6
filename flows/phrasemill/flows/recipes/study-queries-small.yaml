# study-queries with a minute or so of training for each model, and DistilGPT2 in place of GPT-2 medium.
#   phrasemill run study-queries-small --data DIR --out out/study
flow: study
queries:
  input: [queries/trec_train.txt.gz]
  public: true
  words: [words/words.txt.gz]
  cleaning:
    split: {sample: 100000}
  training: {dev_examples: 300}
  generation: {count: 500, temperature: 0.8, top_p: 1, guidance: 0, surplus: 1}
  assessment: {classifier_size: 0}
  models:
    - name: LSTM
      training: &short {model: lstm-window, shape: {window: 10}, steps: 1200}
      variants:
        - {name: 2 layers, training: {shape: {layers: 2}}}
        - {name: no dropout, training: {shape: {dropout: 0}}}
        - {name: temperature 0.5, generation: {temperature: 0.5}}
        - {name: temperature 1, generation: {temperature: 1}}
    - {name: GRU, training: {<<: *short, model: gru-window}}
    - {name: Bi-LSTM, training: {<<: *short, model: bilstm-window}}
    - {name: Bi-GRU, training: {<<: *short, model: bigru-window}}
    - {name: DistilGPT2, training: {model: distilgpt2, steps: 50, evaluate_every: 25}, generation: {top_k: 40}}
