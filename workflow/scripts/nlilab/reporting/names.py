"""What tables and figures call the neuron study's models, pair sets and layers."""

MODELS = {"full_binary": "Full Binary", "binary": "Binary"}
PAIRS = {"negation": "Negation pairs", "published": "Published pairs"}
LAYERS = {1: "Layer 1 (pooler output)", 2: "Layer 2 (pooler input)", 3: "Layer 3 (last block's input)"}
