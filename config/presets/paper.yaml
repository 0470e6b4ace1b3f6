# The papers' models and grids. docs/deviations.md gives the reason for each choice.
data_study:
  datasets:
    [none, base, paragraph, edit_premise, edit_other, contrast, mnli_8.5k, mnli_gov_8.5k, anli_8.5k, mnli, anli]
  encoders: [FacebookAI/roberta-large, xlnet/xlnet-large-cased]
  nli_table_encoders: 1
  tasks: [boolq, cb, copa, multirc, record, rte, wic, wsc]
  seeds: [1, 2, 3]
  training:
    conventions: jiant
    optimizer: bert_adam
    learning_rate: 3.0e-6
    batch_size: 4
    epochs: 4
    max_length: 128
    length_rule: segment
    selection: best
    validate_every: 500
  training_by_task:
    nli: {validate_every: 1000}
    hypothesis_only: {validate_every: 1000}
    cb: {epochs: 10, validate_every: 30}
    copa: {epochs: 10, validate_every: 50}
    record: {epochs: 2, validate_every: 10000}
    wsc: {epochs: 10, validate_every: 70}

# An audit of these two would take longer than all the other tables together.
audit:
  skip: [mnli, anli]

neuron_study:
  encoder: google-bert/bert-base-uncased
  models: [binary, full_binary]
  pairs: [negation, published]
  layers: [1, 2, 3]
  whole_model: {skip: [published]}
  training:
    learning_rate: 5.0e-5
    batch_size: 10
    epochs: 3
    max_length: 70
