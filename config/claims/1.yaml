# Claim 1: training on NLI first improves transfer, and lowers the variance between restarts.
# docs/cost.md says how to run this, and what it costs.
preset: paper
report_on: [transfer]
data_study:
  encoders: [FacebookAI/roberta-large]
  datasets: [none, base]
neuron_study:
  models: []
