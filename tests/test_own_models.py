"""A user's models: what is refused, and that a ready checkpoint is read as transformers reads it."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers as tf

import tiny
from nlilab.errors import InputError
from nlilab.models.classifier import Classifier
from nlilab.models.loading import load_checkpoint, load_encoder
from nlilab.models.predicting import score
from nlilab.models.scorer import text_pairs
from nlilab.models.snapshots import resolve


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": None}, 'lacks the key "model_type"'),
        (
            {"model_type": "novel", "auto_map": {"AutoModel": "own.Model"}},
            "needs code of its own, which nlilab never runs",
        ),
        ({"attn_implementation": "owner/kernel"}, "needs code of its own"),
    ],
)
def test_a_model_of_no_type_or_with_its_own_code_is_refused(encoders, tmp_path, change, message):
    config = shutil.copytree(encoders["bert"], tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=message):
        resolve(str(config.parent), None, patched=False)


def test_pickled_weights_load_only_if_they_are_plain_tensors(encoders, tmp_path):
    folder = shutil.copytree(encoders["bert"], tmp_path / "model")
    weights = load_encoder(folder).model.state_dict()
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    assert load_encoder(folder).model.state_dict().keys() == weights.keys()

    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({**weights, "more": MakesAFile()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="could run code"):
        load_encoder(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_checkpoints_logits_in_a_batch_are_those_of_each_input_alone(encoders, tmp_path, family):
    model = tf.AutoModelForSequenceClassification.from_pretrained(encoders[family], num_labels=3).eval()
    tokenizer = tf.AutoTokenizer.from_pretrained(encoders[family])
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="LABEL_0, LABEL_1, LABEL_2"):
        load_checkpoint("mine", tmp_path, None)
    pretrained = load_checkpoint(
        "mine", tmp_path, {"LABEL_2": "entailment", "0": "neutral", "LABEL_1": "contradiction"}
    )
    scorer = Classifier("mine", pretrained)
    assert scorer.labels == ("neutral", "contradiction", "entailment")

    options = {"return_tensors": "pt", "return_token_type_ids": family != "roberta"}
    examples = [{"premise": "The pilot " * n, "hypothesis": "the red boat", "label": "neutral"} for n in (1, 5, 3)]
    with torch.no_grad():
        alone = [model(**tokenizer(e["premise"].strip(), e["hypothesis"], **options)).logits[0] for e in examples]
    np.testing.assert_allclose(score(scorer, text_pairs(examples)).values, np.stack(alone), atol=1e-5)
