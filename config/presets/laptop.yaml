# Real data, a six-block encoder, one restart and capped sizes, for a CPU.
data_study:
  datasets: [none, base, paragraph, edit_premise, edit_other, contrast, mnli_8.5k, mnli_gov_8.5k]
  encoders: [sentence-transformers/all-MiniLM-L6-v2]
  tasks: [boolq, cb, copa, multirc, record, rte, wic, wsc]
  seeds: [1]
  training:
    learning_rate: 5.0e-5
    batch_size: 16
    epochs: 2
    max_length: 128
  training_by_task:
    nli: {learning_rate: 1.0e-4, batch_size: 32, epochs: 1, max_validation_rows: 2000}
    hypothesis_only: {learning_rate: 1.0e-4, batch_size: 32, epochs: 1, max_validation_rows: 2000}
    boolq: {epochs: 1, max_train_rows: 800, max_validation_rows: 400}
    cb: {epochs: 4}
    multirc: {epochs: 1, max_train_rows: 150, max_validation_rows: 80}
    record: {epochs: 1, max_train_rows: 50, max_validation_rows: 40}
    wic: {epochs: 1, max_train_rows: 2500}

neuron_study:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  models: [binary, full_binary]
  pairs: [negation, published]
  layers: [1, 2, 3]
  max_pairs: 1000
  training:
    learning_rate: 1.0e-4
    batch_size: 32
    epochs: 2
    max_length: 70
    max_train_rows: 10000
    max_validation_rows: 2000
