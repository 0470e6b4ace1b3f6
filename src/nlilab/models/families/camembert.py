"""CamemBERT, which is built as RoBERTa is."""

from nlilab.models.families import roberta

FAMILY = roberta.FAMILY
