# Staged pre-training for paraphrase (Skurzhanskyi, Marchenko and Anisimov, 2024), at its published size. It needs GPUs.
#   phrasemill run study-paraphrase --data DIR --teacher gpt-3.5-turbo --dry-run
flow: study
teacher: {max_sources: 1000000, rewrites: 2, min_rewrites: 2, preset: published, faithful: false}
paraphrase:
  pretrain:
    - files: [paranmt/train.tsv.gz]
      training: {epochs: 1, patience: 0}
    - rewrites: 1
      training: {epochs: 3, patience: 0}
  domains:
    - name: QQP
      train: [qqp/train.tsv.gz]
      dev: [qqp/bimpm_dev.tsv.gz]
      tests:
        - {name: QQP, files: [qqp/bimpm_test.tsv.gz]}
        - {name: QQP unseen, files: [qqp/test_unseen.tsv.gz]}
      training: {epochs: 30}
    - name: MSCOCO
      train: [coco/captions_train2017.json.gz]
      tests:
        - {name: MSCOCO, files: [coco/captions_val2017.json.gz]}
      training: {epochs: 10}
  chains: [3, 1+3, 1+2+3, 1]
  models:
    - {name: Transformer, training: {model: transformer}}
    - {name: LSTM, training: {model: luong}}
    - {name: Convolutional, training: {model: conv}}
    - {name: BART base, chains: [3], training: {model: bart, epochs: 3}}
  # Plain beam search, so that the rows compare models.
  generation: {novelty: 0, allow_copy: true, faithful: false, by_sentence: false}
