# Values set here override the preset's (presets/). README.md in this folder describes every key.
preset: demo # or laptop, or paper

# results_dir: results/demo
# data_dir: path/to/releases
# cache_dir: ~/.cache/nlilab
# device: auto
# revisions:
#   FacebookAI/roberta-large: 722cf37b1afa9454edce342e7895e588b6ff1d59

# data_study:
#   datasets: [none, base, edit_premise]
#   encoders: [FacebookAI/roberta-base]
#   tasks: [rte, cb]
#   seeds: [1, 2, 3]
#   training:
#     learning_rate: 1.0e-5
#   training_by_task:
#     cb: {epochs: 10}

# neuron_study:
#   encoder: google-bert/bert-base-uncased
#   models: [binary, full_binary]
#   pairs: [negation, published]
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
