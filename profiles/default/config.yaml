# Receipts take the place of the other triggers (docs/reruns.md), and rules/reruns.smk keeps this one from firing.
rerun-triggers: [mtime]
rerun-incomplete: true
show-failed-logs: true
