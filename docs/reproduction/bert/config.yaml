preset: paper
results_dir: results/bert
report_on: [negation_switches, pair_examples, neuron_effects, activations_binary, activations_full_binary]
