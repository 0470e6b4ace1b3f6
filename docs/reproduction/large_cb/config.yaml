preset: paper
results_dir: results/large_cb
data_study: {encoders: [FacebookAI/roberta-large], datasets: [none], tasks: [cb], seeds: [1], training: {conventions: standard}}
report_on: [transfer]
