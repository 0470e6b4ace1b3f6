# Claim 3: BASE transfers at least as well as the three 8,500-row samples.
# docs/cost.md says how to run this, and what it costs.
preset: paper
report_on: [transfer]
data_study:
  encoders: [FacebookAI/roberta-large]
  datasets: [base, mnli_8.5k, mnli_gov_8.5k, anli_8.5k]
neuron_study:
  models: []
