preset: paper
results_dir: results/large_hypothesis
data_study: {encoders: [FacebookAI/roberta-large], datasets: [base], seeds: [1], training: {conventions: standard}}
report_on: [hypothesis_only]
