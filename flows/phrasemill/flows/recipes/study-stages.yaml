# A fair test of staged pre-training: one small Transformer as 3, 1+3 and 1+2+3. Every stage has the same updates, so
# each chain has a control that trains as long and spends the updates of an early stage on stage 3. It resumes.
#   phrasemill run study-stages --data DIR --out out/stages
flow: study
paraphrase:
  pretrain:
    - files:
        - paranmt/train.tsv.gz
        - paraphrases/wmt21_to_en.tsv.gz
        - paraphrases/wmt22_to_en.tsv.gz
        - paraphrases/tatoeba_en_direct.tsv.gz
        - paraphrases/tatoeba_en_pivot.tsv.gz
        - paraphrases/qcpg_wikians_devtest.tsv.gz
        - paraphrases/qcpg_parabk2_devtest.tsv.gz
    - files: [llm/gpt_triplets_train.tsv.gz, llm/chatgpt_short_groups_train.tsv.gz]
  domains:
    - name: QQP
      train: [qqp/train.tsv.gz]
      dev: [qqp/bimpm_dev.tsv.gz]
      tests:
        - {name: QQP, files: [qqp/bimpm_test.tsv.gz]}
        - {name: QQP unseen, files: [qqp/test_unseen.tsv.gz]}
  chains: [3, 3+3, 1+3, 3+3+3, 1+3+3, 1+2+3]
  training: {steps: 6000, patience: 0}
  models:
    - {name: Small Transformer, training: {model: transformer-small}}
  # Plain beam search, so that the rows compare models.
  generation: {novelty: 0, allow_copy: true, faithful: false, by_sentence: false}
