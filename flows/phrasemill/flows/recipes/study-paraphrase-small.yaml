# study-paraphrase with tiny models, for samples of its corpora. Stage 2 is a file of LLM-written groups, so it is free.
#   phrasemill run study-paraphrase-small --data DIR --out out/study
flow: study
paraphrase:
  pretrain:
    - files: [paranmt/train.tsv.gz]
      training: {steps: 300}
    - files: [llm/gpt_triplets_train.tsv.gz, llm/chatgpt_short_groups_train.tsv.gz]
      training: {steps: 300}
  domains:
    - name: QQP
      train: [qqp/train.tsv.gz]
      dev: [qqp/bimpm_dev.tsv.gz]
      tests:
        - {name: QQP, files: [qqp/bimpm_test.tsv.gz]}
        - {name: QQP unseen, files: [qqp/test_unseen.tsv.gz]}
      training: {steps: 500}
    - name: MSCOCO
      train: [coco/captions_train2017_subset_train.json.gz]
      dev: [coco/captions_train2017_subset_dev.json.gz]
      tests:
        - {name: MSCOCO, files: [coco/captions_val2017.json.gz]}
      training: {steps: 300}
  chains: [3, 1+3, 1+2+3, 1]
  models:
    - {name: Transformer, training: {model: transformer-tiny}}
    - {name: LSTM, training: {model: luong-tiny}}
    - {name: Convolutional, training: {model: conv-tiny}}
    - name: BART base
      chains: [3]
      training: {model: bart}
      stages:
        - {stage: QQP, training: {steps: 400}}
        - {stage: MSCOCO, training: {steps: 80}}
  # Greedy search, with nothing that favours or forbids a copy.
  generation: {beams: 1, novelty: 0, allow_copy: true, faithful: false, by_sentence: false}
