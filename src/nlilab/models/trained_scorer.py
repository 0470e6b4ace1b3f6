"""Score with an encoder and its head from the data study."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file

from nlilab import old_records
from nlilab.models.encoding import Batch, encode_examples
from nlilab.models.heads import Summary
from nlilab.models.loading import load_encoder
from nlilab.models.scorer import Pair, Scorer, Tokens
from nlilab.records import RunRecord
from nlilab.tasks.task import load_task


class TrainedScorer(Scorer):
    """Its inputs are cut as they were in its training."""

    def __init__(self, name: str, folder: Path, run: RunRecord) -> None:
        self._pretrained = load_encoder(folder)
        super().__init__(name, self._pretrained)
        self._task = load_task(run["task"])
        self._length_rule = run["settings"]["length_rule"]
        self._conventions = old_records.conventions_of(run)
        self.limit = run["settings"]["max_length"]
        head_file = folder / "head.safetensors"
        with safe_open(head_file, "pt") as head:
            self.labels = tuple(json.loads(head.metadata()["labels"]))
        with torch.device("meta"):
            self._head = Summary(self.model.config.hidden_size, len(self.labels)).eval()
        self._head.load_state_dict(load_file(head_file), assign=True)

    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]:
        examples = ({"premise": premise, "hypothesis": hypothesis, "label": ""} for premise, hypothesis in pairs)
        items = encode_examples(
            examples, self._task, self._pretrained, self.limit, self._length_rule, self._conventions
        )
        inputs = []
        for item in items:
            (encoded,) = item.inputs
            features = {"input_ids": encoded.ids.tolist(), "attention_mask": [1] * len(item)}
            if self._pretrained.family.token_types:
                features["token_type_ids"] = encoded.types.tolist()
            inputs.append(Tokens(features, encoded.cut, None if self.shortcuts else len(item)))
        return inputs

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        inputs = self.stacked(batch, self.tokenizer.pad_token_id or 0)
        last_positions = inputs["attention_mask"].sum(dim=1) - 1  # [inputs]
        reads_last_token = self._pretrained.family.summary == "last"
        summary_positions = last_positions if reads_last_token else torch.zeros_like(last_positions)
        states = self.model(**inputs).last_hidden_state  # [inputs, positions, width]
        head = self._head.to(states.device)
        return head(states, Batch(inputs, summary_positions, torch.empty(0), len(batch))).float()
