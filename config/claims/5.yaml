# Claim 5: no protocol beats BASE on the GLUE diagnostic set.
# docs/cost.md says how to run this, and what it costs.
preset: paper
report_on: [nli_accuracy]
data_study:
  encoders: [FacebookAI/roberta-large]
  datasets: [base, paragraph, edit_premise, edit_other]
  tasks: []
neuron_study:
  models: []
