# Claim 2: BASE transfers better than each other protocol.
# docs/cost.md says how to run this, and what it costs.
preset: paper
report_on: [transfer]
data_study:
  encoders: [FacebookAI/roberta-large]
  datasets: [base, paragraph, edit_premise, edit_other, contrast]
neuron_study:
  models: []
