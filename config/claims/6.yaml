# Claim 6: the four other protocols give less of the label away in the hypothesis.
# docs/cost.md says how to run this, and what it costs.
preset: paper
report_on: [hypothesis_only, word_label_pmi]
data_study:
  encoders: [FacebookAI/roberta-large]
  datasets: [base, paragraph, edit_premise, edit_other, contrast]
  tasks: []
neuron_study:
  models: []
