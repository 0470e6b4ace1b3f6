# Receipts take the place of the other triggers (docs/reruns.md), and inputs are marked so that this one never fires.
rerun-triggers: [mtime]
rerun-incomplete: true
show-failed-logs: true
