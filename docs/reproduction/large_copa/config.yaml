preset: paper
results_dir: results/large_copa
data_study: {encoders: [FacebookAI/roberta-large], datasets: [none], tasks: [copa], training: {conventions: standard}}
report_on: [transfer]
