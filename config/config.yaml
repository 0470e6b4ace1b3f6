# Values set here override the preset's (presets/). README.md in this folder describes every key.
preset: demo # or laptop, or paper

# results_dir: results/mine
# data_dir: path/to/releases
# download_missing: true # what data_dir lacks
# corpus: none # use only your own data, and none of the papers'
# cache_dir: ~/.cache/nlilab
# device: auto
# report_on: [artifacts]
# revisions:
#   FacebookAI/roberta-large: 722cf37b1afa9454edce342e7895e588b6ff1d59

# Your own data, which then appears in every table (docs/own-data.md):
# datasets:
#   pilot:
#     train: pilot.csv
#     validation: pilot-dev.csv
#     columns: {premise: passage, hypothesis: claim}
#     labels: {0: entailment, 1: neutral, 2: contradiction}

# Their audit (docs/auditing.md), and whether filtering helps (docs/cleaning.md):
# audit:
#   model: cross-encoder/nli-deberta-v3-small
#   data_map: [pilot]
#   filter: [pilot]

# Prompts for your own annotators (docs/collecting.md):
# collection:
#   corpus: articles.txt
#   protocols: [base, edit_other]
#   pilot: 100
#   prompts: 1000

# Models to compare on test sets (docs/evaluating.md):
# evaluation:
#   models: [cross-encoder/nli-deberta-v3-small, google/flan-t5-base]
#   sets: [mnli_mismatched, hans, monli]
#   max_examples: 1000

# A model to train, and to score before and after (docs/training.md):
# train:
#   model: cross-encoder/nli-MiniLM2-L6-H768
#   on: [scone]

# data_study:
#   datasets: [none, base, edit_premise]
#   encoders: [FacebookAI/roberta-base]
#   checkpoints: [cross-encoder/nli-MiniLM2-L6-H768]
#   tasks: [rte, cb]
#   seeds: [1, 2, 3]
#   training:
#     learning_rate: 1.0e-5
#   training_by_task:
#     cb: {epochs: 10}

# Your own model (docs/own-model.md), pairs or phenomenon (docs/own-phenomenon.md):
# neuron_study:
#   encoder: google-bert/bert-base-uncased
#   models: [binary, full_binary, cross-encoder/nli-MiniLM2-L6-H768]
#   pairs: [negation, published, quantifier_swap, my-pairs.csv]
#   layers: [1, 2, 3]
#   max_pairs: 1000
#   whole_model:
#     max_pairs: 500

# figures:
#   width: 7
#   font: DejaVu Serif
#   palette: colorblind

# slurm:
#   account: my-lab
#   partition: short
#   gpu_partition: gpu
#   max_minutes: 1440
