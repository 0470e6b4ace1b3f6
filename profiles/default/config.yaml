# Receipts decide what reruns (docs/reruns.md). Snakemake needs one trigger, and nlilab keeps it from firing.
rerun-triggers: [mtime]
# They also tell a finished job from a half-done one, even if Snakemake itself died before the job ended.
ignore-incomplete: true
show-failed-logs: true
