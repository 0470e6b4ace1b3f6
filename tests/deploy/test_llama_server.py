"""A real llama-server, against the same model in transformers."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import gguf
import pytest
import requests
import transformers as tf
from tenacity import Retrying, stop_after_delay, wait_fixed

import nlilab
from running import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROBABILITIES = ["p_entailment", "p_neutral", "p_contradiction"]


def write_tokenizer(writer, tokenizer):
    pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    is_special = [number in tokenizer.added_tokens_decoder for number in range(len(pieces))]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(pieces)
    writer.add_token_types([gguf.TokenType.CONTROL if special else gguf.TokenType.NORMAL for special in is_special])
    writer.add_token_merges([" ".join(merge) for merge in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)


def write_gguf(path):
    model = tf.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    config = model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    write_tokenizer(writer, tf.AutoTokenizer.from_pretrained(MODEL))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp interleaves the two halves of each head
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    weights = tmp_path_factory.mktemp("llama") / "smol.gguf"
    write_gguf(weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = shutil.which("llama-server") or Path(ROOT, ".venv/llama/bin/llama-server")
    line = [program, "--model", weights, "--host", "127.0.0.1", "--port", str(port), "--log-disable"]
    with subprocess.Popen(line) as server:
        try:
            patiently = Retrying(stop=stop_after_delay(120), wait=wait_fixed(0.5))
            patiently(lambda: requests.get(f"http://127.0.0.1:{port}/health", timeout=5).raise_for_status())
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_its_probabilities_are_those_of_the_local_model(url, real_data):
    models = {"served": {"model": "smol", "url": url}, "local": MODEL}
    result = nlilab.evaluate(models, "nan_nli", data_dir=real_data, only=["predictions", "served_requests"])
    served, local = (result.tables["predictions"].query(f"model == '{name}'")[PROBABILITIES] for name in models)
    gap = abs(served.to_numpy() - local.to_numpy()).max()
    print(f"The largest difference in a probability, on {len(served)} examples: {gap:.4f}")
    assert list(result.tables["served_requests"]["read_from"]) == ["log-probabilities"]
    assert gap < 0.02


def test_its_text_gives_the_labels_that_its_probabilities_do(url, real_data):
    models = {read: {"model": "smol", "url": url, "read": read, "max_tokens": 24} for read in ("auto", "text")}
    result = nlilab.evaluate(models, "nan_nli", data_dir=real_data, max_examples=40, only="predictions")
    by_probabilities, by_text = (result.tables["predictions"].query(f"model == '{read}'") for read in models)
    # The server's batches move a probability a little, which can tip a tie.
    is_no_tie = (by_probabilities["confidence"] > 0.52).to_numpy()
    assert is_no_tie.sum() >= 20
    assert list(by_text["predicted"][is_no_tie]) == list(by_probabilities["predicted"][is_no_tie])
