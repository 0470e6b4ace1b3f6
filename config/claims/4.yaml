# Claim 4: the ANLI mix transfers better than MNLI at full size, and worse at 8,500 rows.
# docs/cost.md says how to run this, and what it costs.
preset: paper
report_on: [transfer]
data_study:
  encoders: [FacebookAI/roberta-large]
  datasets: [mnli_8.5k, anli_8.5k, mnli, anli]
neuron_study:
  models: []
