# Left out: `code` and `software-env`, under which a touched script or environment file would retrain models.
rerun-triggers: [mtime, params, input]
rerun-incomplete: true
show-failed-logs: true
