preset: paper
results_dir: results/large_cb
data_study: {encoders: [FacebookAI/roberta-large], datasets: [none], tasks: [cb], seeds: [1]}
report_on: [transfer]
