preset: paper
results_dir: results/large_mnli
data_study: {checkpoints: [FacebookAI/roberta-large-mnli], datasets: [none], seeds: [1]}
report_on: [nli_accuracy]
