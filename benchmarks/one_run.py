"""One whole fine-tuning on a GPU, as the paper preset runs RTE but with AdamW, by nlilab or by transformers' Trainer.

It takes a model's folder that also holds examples.json, then the trainer's name, then how many runs share the GPU.
It works with nlilab at 6205447 too, and prints a checksum of the run's logits.
"""

import hashlib
import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

RATE, BATCH, EPOCHS, LIMIT, EVERY = 3e-6, 4, 4, 128, 500
Examples = list[dict[str, str]]


def by_nlilab(folder: Path, train: Examples, validation: Examples, *, earlier: bool, jobs: int) -> np.ndarray:
    from nlilab.models.heads import TaskModel
    from nlilab.runtime.devices import claim_device
    from nlilab.tasks.rte import TASK
    from nlilab.training.run import run
    from nlilab.training.settings import Settings

    settings = Settings(RATE, BATCH, EPOCHS, LIMIT, "segment", selection="best", validate_every=EVERY)
    pretrained = import_module(f"nlilab.{'encoders' if earlier else 'models'}.loading").load_encoder(folder)
    model = TaskModel(pretrained, TASK.head, TASK.labels)
    with claim_device("auto") if earlier else claim_device("auto", jobs) as device:
        return run(model.to(device), pretrained, TASK, train, {"self": validation}, settings, 1).logits["final"]["self"]


def by_trainer(folder: Path, train: Examples, validation: Examples) -> np.ndarray:
    """In bf16, with each batch padded to its longest input. It is spared keeping the best weights."""
    import transformers as tf

    tokenizer = tf.AutoTokenizer.from_pretrained(folder)
    model = tf.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=2)

    def rows(examples: Examples) -> list[dict[str, Any]]:
        pieces = (tokenizer(e["premise"], e["hypothesis"], truncation=True, max_length=2 * LIMIT) for e in examples)
        return [{**one, "label": int(e["label"] != "entailment")} for one, e in zip(pieces, examples, strict=True)]

    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"per_device_train_batch_size": BATCH, "per_device_eval_batch_size": 32, "num_train_epochs": EPOCHS}
        checks = {"eval_strategy": "steps", "eval_steps": EVERY, "save_strategy": "no", "disable_tqdm": True}
        arguments = tf.TrainingArguments(scratch, learning_rate=RATE, warmup_steps=0.1, bf16=True, **sizes, **checks)
        trainer = tf.Trainer(model, arguments, tf.DataCollatorWithPadding(tokenizer), rows(train), rows(validation))
        trainer.train()
        return trainer.predict(rows(validation)).predictions


if __name__ == "__main__":
    place, name = Path(sys.argv[1]), sys.argv[2]
    sets = json.loads((place / "examples.json").read_bytes())
    torch.manual_seed(1)
    if name == "Trainer":
        logits = by_trainer(place, *sets)
    else:
        logits = by_nlilab(place, *sets, earlier=name != "nlilab", jobs=int(sys.argv[3]))
    print(hashlib.sha256(logits.tobytes()).hexdigest())
