"""What tables and figures call the neuron study's models, pair sets, layers, sites and tokens."""

MODELS = {"full_binary": "Full Binary", "binary": "Binary"}
PAIRS = {"negation": "Negation pairs", "published": "Published pairs"}
LAYERS = {1: "Layer 1 (pooler output)", 2: "Layer 2 (pooler input)", 3: "Layer 3 (last block's input)"}
SITES = {"residual": "Residual stream", "feed_forward": "Feed-forward", "head": "Attention heads"}
TOKENS = {
    "summary": "Summary token",
    "premise_before": "Premise before the edit",
    "edit": "Edited span",
    "premise_after": "Premise after the edit",
    "separators": "Separators",
    "hypothesis": "Hypothesis",
    "shared": "Shared tokens",
}


def model_title(name: str) -> str:
    """A ready checkpoint goes by its hub id or its folder."""
    return MODELS.get(name, name)
