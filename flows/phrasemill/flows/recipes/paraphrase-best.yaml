# The highest scores found on QQP's dev set at a self-BLEU under 55. Its 1,500 updates are under a third of an epoch of
# QQP. METEOR rewards recall, so a copy is hard to beat in it; rewards for length or for the source's words did no
# better than this ranking. Like the published systems, it has no check of faithfulness.
#   phrasemill run paraphrase-best --train qqp.tsv --dev dev.tsv --test test.tsv --out DIR
flow: paraphrase
training: {model: bart, steps: 1500, seed: 0}
generation: {beams: 8, novelty: 0, reordering: 0.3, consensus: 3, allow_copy: true, faithful: false, by_sentence: false}
