# Neural query generation, at its published size, with the paper's variants. It needs a GPU.
#   phrasemill run study-queries --data DIR --dry-run
flow: study
queries:
  input: [queries/trec_train.txt.gz]
  public: true
  words: [words/words.txt.gz]
  cleaning:
    split: {sample: 100000}
  generation: {count: 1000, temperature: 0.8, top_p: 1, guidance: 0, surplus: 1}
  models:
    - name: LSTM
      training: {model: lstm-window, epochs: 30}
      variants: &variants
        - {name: 2 layers, training: {shape: {layers: 2}}}
        - {name: no dropout, training: {shape: {dropout: 0}}}
        - {name: "2 layers, no dropout", training: {shape: {layers: 2, dropout: 0}}}
        - {name: temperature 0.5, generation: {temperature: 0.5}}
        - {name: temperature 1, generation: {temperature: 1}}
    - {name: GRU, training: {model: gru-window, epochs: 30}, variants: *variants}
    - {name: Bi-LSTM, training: {model: bilstm-window, epochs: 30}}
    - {name: Bi-GRU, training: {model: bigru-window, epochs: 30}}
    - {name: GPT-2, training: {model: gpt2-medium}, generation: {top_k: 40}}
