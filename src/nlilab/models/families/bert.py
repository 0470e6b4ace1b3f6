"""BERT, and models built like it, such as MiniLM."""

from nlilab.models.family import Family, TopLayers

FAMILY = Family(
    summary="first",
    token_types=True,
    load_options={"add_pooling_layer": False},
    longest_input=lambda config: config.max_position_embeddings,
    top_layers=lambda model: TopLayers(model.classifier, model.bert.pooler.dense, model.bert.encoder.layer[-1]),
)
