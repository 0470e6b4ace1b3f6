"""A direction works on the model that it was learned on, and `explain` studies the model that it was given."""

import copy
import json
import shutil

import pandas as pd
import peft
import pytest
import torch
import transformers as tf

import architectures
import long_jobs
import nlilab
from nlilab.errors import InputError
from nlilab.models.digests import weights_digest
from nlilab.models.snapshots import resolve
from nlilab.storage import read_table, write_table

PAIRS = pd.DataFrame(long_jobs.rows(8))
OTHER_WEIGHTS = "other weights|not shown to be the same"


def load(folder, **options):
    return tf.AutoModelForSequenceClassification.from_pretrained(folder, **options)


def nudged(model, by=1e-4):
    """About as far as a few steps of fine-tuning move it."""
    model, generator = copy.deepcopy(model), torch.Generator().manual_seed(0)
    for values in model.parameters():
        values.data += by * torch.randn(values.shape, generator=generator).sign()
    return model


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A base model, an adapter for it, and the directions of the two together."""
    folder = tmp_path_factory.mktemp("project")
    architectures.save(architectures.build("bert"), folder / "base")
    adapted = peft.get_peft_model(load(folder / "base"), peft.LoraConfig(task_type="SEQ_CLS"))
    for values in adapted.parameters():
        if values.requires_grad:
            torch.nn.init.normal_(values, std=0.1)
    adapted.save_pretrained(folder / "adapter")
    result = nlilab.explain(folder / "adapter", PAIRS, only="mediation_directions", whole_model={"steps": 1})
    (folder / "out/tables").mkdir(parents=True)
    write_table(folder / "out/tables/mediation_directions.vectors.tsv", result.tables["mediation_directions.vectors"])
    return folder


def with_adapter(project, **options):
    return peft.PeftModel.from_pretrained(load(project / "base", **options), project / "adapter")


def merged(project, **options):
    return with_adapter(project, **options).merge_and_unload()


def use(direction, model):
    with direction.removed(model), direction.added(model):
        pass


def test_a_direction_works_on_its_model_however_that_is_loaded(project):
    direction = nlilab.Direction.load(project / "out", 2)
    merged_in_place = with_adapter(project)
    merged_in_place.merge_adapter()
    for model in (
        with_adapter(project),
        with_adapter(project).get_base_model(),
        merged_in_place,
        load(project / "adapter"),
        merged(project),
        merged(project).double(),
        merged(project).half(),
        merged(project).bfloat16().float(),
        with_adapter(project, dtype=torch.bfloat16),
        merged(project, dtype=torch.bfloat16),
    ):
        use(direction, model)
    assert direction.carries(project / "adapter", PAIRS)["method"].tolist() == ["learned", "all"]


def test_a_direction_is_refused_on_other_weights(project):
    direction = nlilab.Direction.load(project / "out", 2)
    one_neuron_less = merged(project)
    one_neuron_less.bert.encoder.layer[0].output.dense.weight.data[:, 5] = 0
    for model in (load(project / "base"), nudged(merged(project)), nudged(merged(project)).bfloat16(), one_neuron_less):
        with pytest.raises(InputError, match=r"learned on \.\.\./adapter, and the given model has other weights"):
            use(direction, model)
    adapted = with_adapter(project)
    with adapted.disable_adapter(), pytest.raises(InputError, match="other weights"):
        use(direction, adapted)
    with pytest.raises(InputError, match="other weights"):
        direction.carries(project / "base", PAIRS)


@pytest.mark.parametrize("learned_on", ["a folder", "a loaded model", "a model that the workflow trained"])
def test_a_direction_that_was_stored_with_no_fingerprint_knows_its_model_by_its_record(project, tmp_path, learned_on):
    model, tokenizer = merged(project), tf.AutoTokenizer.from_pretrained(project / "base")
    folder = architectures.save((model, tokenizer), tmp_path / "saved")
    if learned_on == "a folder":
        run = {"encoder": resolve(str(project / "adapter"))}
    elif learned_on == "a loaded model":
        run = {"encoder": {"name": "mine", "revision": f"sha256:{weights_digest(model)}", "local": True, "folder": ""}}
    else:
        run = {"encoder": resolve(str(project / "base")), "seed": 1, "end_weights": weights_digest(model.base_model)}
        (shutil.copytree(folder, tmp_path / "models/binary") / "run.json").write_text(json.dumps(run))
    (tmp_path / "tables").mkdir()
    vectors = "tables/mediation_directions.vectors.tsv"
    write_table(tmp_path / vectors, read_table(project / "out" / vectors).drop(columns="fingerprint"))
    with pytest.raises(InputError, match="nothing says which weights"):
        nlilab.Direction.load(tmp_path, 2)
    record = {"made_from": [{"model": run | {"model": ".../adapter"}}]}
    (tmp_path / "tables/mediation_directions.json").write_text(json.dumps(record))

    direction = nlilab.Direction.load(tmp_path, 2)
    for same in (model, with_adapter(project), load(folder, dtype=torch.bfloat16)):
        use(direction, same)
    for other in (load(project / "base"), nudged(model)):
        with pytest.raises(InputError, match=OTHER_WEIGHTS):
            use(direction, other)


def switches(model, tokenizer):
    return nlilab.explain(model, PAIRS, tokenizer=tokenizer, only="negation_switches")


def double_the_output(block):
    block.output.register_forward_hook(lambda _, given, output: 2 * output)


def skip_the_feed_forward_layer(block):
    block.output.forward = lambda states, before: before


def swap_the_activation(block):
    block.intermediate.intermediate_act_fn = torch.nn.ReLU()


def change_a_setting(block):
    block.output.LayerNorm.eps = 10


@pytest.mark.parametrize(
    ("change", "dtype", "message"),
    [
        (double_the_output, torch.float32, "a hook on bert.encoder.layer.0.output"),
        (double_the_output, torch.bfloat16, "a hook on"),
        (skip_the_feed_forward_layer, torch.float32, "a replaced forward method"),
        (swap_the_activation, torch.float32, "a ReLU as"),
        (change_a_setting, torch.float32, "changed in some way"),
    ],
)
def test_a_model_that_its_copy_would_not_equal_is_refused(change, dtype, message):
    model, tokenizer = architectures.build("bert")
    change(model.to(dtype).bert.encoder.layer[0])
    with pytest.raises(InputError, match=message):
        switches(model, tokenizer)


def test_hooks_that_only_watch_are_no_obstacle():
    model, tokenizer = architectures.build("bert")
    expected = switches(model, tokenizer)
    model.bert.pooler.register_forward_hook(lambda *_: None)
    assert switches(model, tokenizer).findings == expected.findings

    model = architectures.build("bert")[0].bfloat16()
    model(torch.tensor([[2, 3]]), output_hidden_states=True)  # transformers attaches hooks for this
    model.enable_input_require_grads()
    assert switches(model, tokenizer).findings


def test_a_folder_is_named_without_its_path(project, tmp_path):
    loaded = load(project / "base"), tf.AutoTokenizer.from_pretrained(project / "base")
    for name, model in {"adapter": project / "adapter", "base": loaded}.items():
        result = nlilab.explain(model, PAIRS, only="negation_switches")
        assert result.tables["negation_switches"][["model", "encoder"]].to_numpy().tolist() == [[f".../{name}"] * 2]
        result.save(tmp_path / name)
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert [path for path in files if str(project).encode() in path.read_bytes()] == []
