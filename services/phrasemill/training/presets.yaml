# The learning rates of distilgpt2 and the -tiny presets were chosen on dev sets. The wider presets that are trained from
# scratch have not been tuned.
#
# A preset gives a task, the hub model to start from (if any), and TrainingOptions. `cpu` and `cuda` hold the options
# that depend on the device: the amount of training is bounded so that a laptop finishes in minutes. `private` holds
# those for training with `epsilon`.

distilgpt2: &fine-tuned-queries
  task: queries
  base: distilbert/distilgpt2
  options: &fine-tuning
    {shape: {dropout: 0, max_tokens: 96}, learning_rate: 0.0004, epochs: 3, fold_case: true, mask_stand_ins: true, profile: true}
  cpu: &fine-tuning-on-a-cpu
    {batch_tokens: 1024, min_steps: 150, max_steps: 450, freeze_embeddings: true, softmax_samples: 4000, dev_examples: 500, epochs: 2}
  cuda: {batch_tokens: 2048, min_steps: 300, max_steps: 20000, shape: {dropout: 0.1}, patience: 3}
  private: &private-fine-tuning {learning_rate: 0.006, max_steps: 150, shape: {dropout: 0}}
gpt2: &larger-queries
  <<: *fine-tuned-queries
  base: openai-community/gpt2
  options: {<<: *fine-tuning, learning_rate: 0.0001}
  cpu: {<<: *fine-tuning-on-a-cpu, batch_tokens: 512, max_steps: 300}
gpt2-large: {<<: *larger-queries, base: openai-community/gpt2-large}
gpt2-xl: {<<: *larger-queries, base: openai-community/gpt2-xl}
gpt2-medium:  # As published.
  task: queries
  base: openai-community/gpt2-medium
  options: {shape: {dropout: 0.1, max_tokens: 96}, learning_rate: 0.00002, schedule: constant, steps: 1000, batch_tokens: 1024}
  private: *private-fine-tuning

characters:  # For scripts that no small pre-trained model has learnt.
  task: queries
  options:
    shape:
      {architecture: transformer, family: gpt2, layers: 3, width: 256, heads: 4, feed_forward: 1024, dropout: 0.1,
       vocabulary: 8000, max_tokens: 128}
    learning_rate: 0.003
    weight_decay: 0.1
    epochs: 10
    profile: true
  cpu: {batch_tokens: 2048, min_steps: 600, max_steps: 1500, dev_examples: 1000}
  cuda: {batch_tokens: 4096, min_steps: 600, max_steps: 50000, patience: 3}

lstm: &causal
  task: queries
  options: &causal-options
    shape: &characters
      {architecture: recurrent, cell: lstm, layers: 3, width: 128, embedding: 100, dropout: 0.1, vocabulary: 8000, max_tokens: 256}
    learning_rate: 0.004
    epochs: 30
  cpu: {batch_tokens: 2048, max_steps: 4000}
  cuda: {batch_tokens: 8192, max_steps: 100000}
  private: {epochs: 3, shape: {dropout: 0}}
gru: {<<: *causal, options: {<<: *causal-options, shape: {<<: *characters, cell: gru}}}
lstm-window: &window  # As published.
  task: queries
  options: &window-options
    {shape: {<<: *characters, window: 40}, learning_rate: 0.004, warmup_steps: 0, epochs: 30, batch_tokens: 128}
  cpu: {max_steps: 4000, dev_examples: 500}
gru-window: {<<: *window, options: {<<: *window-options, shape: {<<: *characters, window: 40, cell: gru}}}
bilstm-window: {<<: *window, options: {<<: *window-options, shape: {<<: *characters, window: 40, bidirectional: true}}}
bigru-window:
  {<<: *window, options: {<<: *window-options, shape: {<<: *characters, window: 40, cell: gru, bidirectional: true}}}
markov:
  task: queries
  options:
    shape: {architecture: markov, window: 5, vocabulary: 8000, max_tokens: 256}
    steps: 60
    learning_rate: 0.2
    weight_decay: 0
    precision: float32

bart: &fine-tuned-paraphrases
  task: paraphrase
  base: facebook/bart-base
  options: {shape: {dropout: 0, max_tokens: 256}, learning_rate: 0.0001, epochs: 3}
  cpu: {batch_tokens: 512, max_steps: 200, freeze_embeddings: true, dev_examples: 200, epochs: 1}
  cuda: {batch_tokens: 4096, max_steps: 20000, shape: {dropout: 0.1}, label_smoothing: 0.1, patience: 3}
bart-student:  # BART base with fewer layers and tokens. It needs more updates, to mend what was cut.
  <<: *fine-tuned-paraphrases
  options:
    shape: {dropout: 0.1, max_tokens: 256, encoder_layers: 3, layers: 3, vocabulary: 12000}
    learning_rate: 0.0002
    epochs: 10
    patience: 3
  cpu: {batch_tokens: 512, max_steps: 3000, freeze_embeddings: true, dev_examples: 500}
t5-small:
  <<: *fine-tuned-paraphrases
  base: google-t5/t5-small
  options: {shape: {dropout: 0, max_tokens: 256}, learning_rate: 0.0005, epochs: 3}

transformer: &published  # Transformer base.
  task: paraphrase
  options: &published-options
    shape: &base
      {architecture: transformer, family: mbart, encoder_layers: 6, layers: 6, width: 512, heads: 8, feed_forward: 2048,
       dropout: 0.1, vocabulary: 16000, max_tokens: 256}
    learning_rate: 0.0007
    schedule: inverse_sqrt
    label_smoothing: 0.1
    epochs: 30
    patience: 5
    average: 5
  cpu: {batch_tokens: 1024, max_steps: 500, dev_examples: 500}
  cuda: {batch_tokens: 8192, max_steps: 200000}
fast: {<<: *published, options: {<<: *published-options, shape: {<<: *base, encoder_layers: 12, layers: 1}}}
luong:
  <<: *published
  options:
    <<: *published-options
    shape: &luong {architecture: luong, encoder_layers: 3, layers: 3, width: 512, dropout: 0.2, vocabulary: 16000, max_tokens: 256}
    learning_rate: 0.001
conv:
  <<: *published
  options:
    <<: *published-options
    shape: &conv
      {architecture: conv, width: 512, channels: [512, 512, 512, 512, 1024, 1024, 2048], kernels: [3, 3, 3, 3, 3, 3, 1],
       dropout: 0.1, vocabulary: 16000, max_tokens: 256}

transformer-small: &small
  task: paraphrase
  options: &small-options
    shape: {<<: *base, encoder_layers: 3, layers: 2, width: 256, heads: 4, feed_forward: 1024, vocabulary: 6000}
    learning_rate: 0.002
    label_smoothing: 0.1
    epochs: 10
    patience: 5
  cpu: {batch_tokens: 1024, max_steps: 1500, dev_examples: 1000}
  cuda: {batch_tokens: 4096, max_steps: 50000}
luong-small:
  <<: *small
  options: {<<: *small-options, shape: {<<: *luong, encoder_layers: 1, layers: 1, width: 256, vocabulary: 6000}, learning_rate: 0.004}
conv-small:
  <<: *small
  options: {<<: *small-options, shape: {<<: *conv, width: 256, channels: [256, 256, 256], kernels: [3, 3, 3], vocabulary: 6000}}

# For a minute or two on one core, which is under an epoch of most corpora, so nothing is regularised.
transformer-tiny: &tiny
  task: paraphrase
  options: &tiny-options
    shape: {<<: *base, encoder_layers: 2, layers: 2, width: 128, heads: 4, feed_forward: 256, dropout: 0, vocabulary: 4000}
    learning_rate: 0.006
    warmup_steps: 30
    batch_tokens: 512
    epochs: 3
    max_steps: 1500
    dev_examples: 500
luong-tiny:
  <<: *tiny
  options:
    <<: *tiny-options
    shape: {<<: *luong, encoder_layers: 1, layers: 1, width: 128, dropout: 0, vocabulary: 4000}
    learning_rate: 0.01
conv-tiny:
  <<: *tiny
  options:
    <<: *tiny-options
    shape: {<<: *conv, width: 128, channels: [128, 128, 128], kernels: [3, 3, 3], dropout: 0, vocabulary: 4000}
    learning_rate: 0.01
