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

import numpy as np
import torch

LEARNING_RATE = 3e-6
BATCH_SIZE = 4
EPOCHS = 4
MAX_LENGTH = 128
"""Of each segment."""
VALIDATE_EVERY = 500
Examples = list[dict[str, str]]


def by_nlilab(folder: Path, train: Examples, validation: Examples, *, earlier: bool, jobs: int) -> np.ndarray:
    """With `earlier`, the package on the path is that of 6205447, whose modules have other names."""
    from nlilab.tasks.rte import TASK
    from nlilab.training.run import run
    from nlilab.training.settings import Settings

    if earlier:
        loading = import_module("nlilab.encoders.loading")
        heads = import_module("nlilab.training.heads")
        claim = import_module("nlilab.training.devices").claim_device("auto")
    else:
        loading = import_module("nlilab.models.loading")
        heads = import_module("nlilab.models.heads")
        claim = import_module("nlilab.runtime.devices").claim_device("auto", jobs)
    settings = Settings(
        LEARNING_RATE, BATCH_SIZE, EPOCHS, MAX_LENGTH, "segment", selection="best", validate_every=VALIDATE_EVERY
    )
    pretrained = loading.load_encoder(folder)
    model = heads.TaskModel(pretrained, TASK.head, TASK.labels)
    with claim as device:
        outcome = run(model.to(device), pretrained, TASK, train, {"self": validation}, settings, seed=1)
    return outcome.logits["final"]["self"]


def by_trainer(folder: Path, train: Examples, validation: Examples) -> np.ndarray:
    """In bf16, with each batch padded to its longest input. It is spared keeping the best weights."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=2)

    def encoded(examples: Examples) -> list[dict[str, object]]:
        rows = []
        for example in examples:
            pieces = tokenizer(example["premise"], example["hypothesis"], truncation=True, max_length=2 * MAX_LENGTH)
            rows.append({**pieces, "label": 0 if example["label"] == "entailment" else 1})
        return rows

    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            learning_rate=LEARNING_RATE,
            warmup_steps=0.1,
            bf16=True,
            per_device_train_batch_size=BATCH_SIZE,
            per_device_eval_batch_size=32,
            num_train_epochs=EPOCHS,
            eval_strategy="steps",
            eval_steps=VALIDATE_EVERY,
            save_strategy="no",
            disable_tqdm=True,
        )
        collator = transformers.DataCollatorWithPadding(tokenizer)
        trainer = transformers.Trainer(model, arguments, collator, encoded(train), encoded(validation))
        trainer.train()
        return trainer.predict(encoded(validation)).predictions


def main(folder: Path, trainer: str, jobs: int) -> None:
    train, validation = json.loads((folder / "examples.json").read_bytes())
    torch.manual_seed(1)
    if trainer == "Trainer":
        logits = by_trainer(folder, train, validation)
    else:
        logits = by_nlilab(folder, train, validation, earlier=trainer != "nlilab", jobs=jobs)
    print(hashlib.sha256(logits.tobytes()).hexdigest())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
