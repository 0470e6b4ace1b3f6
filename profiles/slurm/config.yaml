# See docs/cluster.md. The partition, account and time limit are keys of the workflow's config, under `slurm`.
executor: slurm
jobs: 100
# A retry resumes, and asks for more time and memory.
retries: 5
keep-going: true
latency-wait: 60
# Cores for a GPU job, and on the login node for downloads.
max-threads: 2
local-cores: 2
# Otherwise `--resources gpu=1` would allow one GPU job on the whole cluster.
set-resource-scopes:
  - gpu=local
