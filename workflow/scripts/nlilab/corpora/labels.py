"""The labels of natural language inference."""

LABELS = ("entailment", "neutral", "contradiction")
BY_NAME = {label: label for label in LABELS}
