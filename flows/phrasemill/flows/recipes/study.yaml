# Every study starts from the section of this one that it has.
flow: study
queries:
  cleaning:
    split: {dev: 0.1, max_dev: 10000, test: 0.1, max_test: 10000}
paraphrase:
  cleaning:
    split: {dev: 0.03, max_dev: 2500}
  scoring:
    metrics: [bleu, ter, meteor]
    meaning: false
