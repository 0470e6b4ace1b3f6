"""RoBERTa. Its classifier holds the dense-tanh layer that BERT calls the pooler."""

from nlilab.models.family import Family, TopLayers

FAMILY = Family(
    summary="first",
    token_types=False,
    load_options={"add_pooling_layer": False},
    # Positions are counted from just after the padding index.
    longest_input=lambda config: config.max_position_embeddings - config.pad_token_id - 1,
    top_layers=lambda model: TopLayers(
        model.classifier.out_proj,
        model.classifier.dense,
        model.roberta.encoder.layer[-1],
        first_position=model.config.pad_token_id + 1,
    ),
)
