# The highest scores found on QQP's dev set at a self-BLEU under 55. About one output in ten is a copy of its input.
# Its 400 updates are 8% of an epoch of QQP, and the dev loss is still falling. METEOR rewards recall, so a copy is hard
# to beat in it; rewards for length or for the source's words did no better than this ranking.
# Like the published systems, it has no check of faithfulness.
#   phrasemill run paraphrase-best --train qqp.tsv --dev dev.tsv --test test.tsv --out DIR
flow: paraphrase
training: {model: bart, steps: 400, seed: 0}
generation: {beams: 8, novelty: 0, reordering: 0.6, consensus: 3, allow_copy: true, faithful: false, by_sentence: false}
