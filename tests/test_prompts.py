"""From a corpus to prompts, and from an export of those to a table."""

import json
import textwrap
from itertools import product
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from exports import annotation, typed
from nlilab.data.releases.demo import scenes
from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.errors import InputError
from nlilab.papers.collection import prompt_drawing, similarity
from nlilab.papers.collection.corpus import paragraphs_of, read_documents
from nlilab.storage import read_table
from running import jobs, snakemake, succeed

PARAGRAPH = (
    "The old mill by the river was built of stone in the year of the flood. Nobody has worked in it since the war."
)
MARKUP = 'The <b>=HYPERLINK("x")</b> & $seed sign hangs by the door.'


def test_wrapped_lines_are_joined_and_headings_and_other_lines_are_not():
    text = f"History\n{textwrap.fill(PARAGRAPH, 60)}\n\n\n  One line.  \r\nAnother line.\nA short\nwrap."
    assert list(paragraphs_of(text)) == ["History", PARAGRAPH, "One line.", "Another line.", "A short wrap."]


@pytest.mark.parametrize("stray", [' "', " (", '" ('])
def test_a_stray_mark_after_a_sentence_joins_no_lines(stray):
    assert list(paragraphs_of(f"{PARAGRAPH}{stray}\n{PARAGRAPH}")) == [PARAGRAPH + stray, PARAGRAPH]


def documents(path):
    return [[one["text"] for one in found] for found in read_documents([("corpus", path)], "text", "utf-8-sig")]


def test_every_format_gives_the_same_paragraphs(tmp_path):
    table = pd.DataFrame({"title": ["Mill"], "text": [f"{PARAGRAPH}\n\n{MARKUP}"]})
    (tmp_path / "a.txt").write_text(table["text"][0], encoding="utf-8-sig", newline="\r\n")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    table.to_json(tmp_path / "a.json", orient="records")
    table.to_parquet(tmp_path / "a.parquet")
    assert [documents(path) for path in tmp_path.iterdir()] == [[[PARAGRAPH, MARKUP]]] * 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Caf\u00e9.".encode("cp1252"), "set collection.encoding"),
        ("a.txt", "Text.".encode("utf-16-le"), "Is collection.encoding right"),
        ("a.txt", b"word " * 30_000, "the limit is 100,000"),
        ("a.jsonl", b'{"text": "A."}\n{"body": "B."}', "line 2 has no field 'text' among 'body'"),
        ("a.jsonl", b'{"text": ["A."]}\n{"text": "B."}', "line 1: text should be text"),
    ],
    ids=range(5),
)
def test_a_bad_corpus_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        documents(tmp_path / name)


def sentence(text, subject, *entities):
    return {
        "id": text,
        "text": text,
        "source": "",
        "tokens": text.split(),
        "subjects": [subject] * bool(subject),
        "entities": entities,
    }


def test_the_match_shares_the_subject_and_the_most_words_at_a_like_length():
    sentences = [
        sentence("ann sailed to oslo in may", "ann", "oslo"),
        sentence("bob sailed to oslo in may", "bob", "oslo"),
        sentence("ann sailed to oslo in may and then went on by land for many weeks", "ann", "oslo"),
        sentence("ann sailed to rome in june", "ann", "rome"),
        sentence("ann flew to oslo in june", "ann", "oslo"),
        sentence("raining again", ""),
    ]
    angles = np.arange(6) ** 2 / 20
    embeddings = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    found = list(similarity.Matcher(sentences, embeddings, 10_000).matches([0, 1, 5]))
    assert found == [sentences[4], similarity.LONE_SUBJECT, similarity.NO_SUBJECT]
    near = [next(similarity.Matcher(sentences, embeddings, count).matches([0])) for count in (1, 2, 3)]
    assert near == [similarity.NOT_NEAR, sentences[2], sentences[3]]


def test_the_search_agrees_with_sorting_every_sentence():
    rng = np.random.default_rng(0)
    sentences = [
        sentence(" ".join(map(str, rng.integers(30, size=rng.integers(4, 12)))), str(rng.integers(12)))
        for _ in range(300)
    ]
    embeddings = rng.normal(size=(300, 8)).astype(np.float32)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    for row, found in enumerate(similarity.Matcher(sentences, embeddings, 20).matches(range(300))):
        nearest = [sentences[other] for other in np.argsort(-embeddings @ embeddings[row])[1:21]]
        sharing = [other for other in nearest if other["subjects"] == sentences[row]["subjects"]]
        assert found == max(
            sharing, key=lambda other: similarity.likeness(sentences[row], other), default=similarity.NOT_NEAR
        )


@pytest.mark.full
def test_a_draw_depends_on_the_seed_alone_and_more_prompts_keep_the_first():
    premises = [sentence(f"sentence {number}", "") for number in range(200)]

    def drawn(among, count, seed=1):
        return [(one["batch"], one["premise"]) for one in prompt_drawing.draw("base", among, 3, count, seed, None)[0]]

    assert [batch for batch, _ in drawn(premises, 2)] == ["pilot"] * 3 + ["main"] * 2
    assert drawn(premises, 2) == drawn(premises[::-1], 20)[:5] != drawn(premises, 2, seed=2)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory, encoders):
    """The real workflow, with a small random embedder and a spaCy pipeline of rules."""
    import spacy
    from sentence_transformers import SentenceTransformer

    folder = tmp_path_factory.mktemp("prompts")
    SentenceTransformer(str(encoders["bert"])).save(str(folder / "embedder"), create_model_card=False)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    pipeline.add_pipe("attribute_ruler").add([[{"LOWER": {"IN": list(scenes.PEOPLE)}}]], {"DEP": "nsubj"})
    pipeline.to_disk(folder / "pipeline")

    (folder / "texts/more").mkdir(parents=True)
    lines = [
        f"The {who} sold the {what} at the fair. Later the {who} lost the {what} again."
        for who, what in product(scenes.PEOPLE[:5], scenes.THINGS[:4])
    ]
    lone = [f"It rained on day {number} of the fair." for number in range(12)]
    (folder / "texts/a.txt").write_text("\n".join(["A heading", *lines, *lone, "It rained.", lines[0].upper()]))
    (folder / "texts/more/b.jsonl").write_text(json.dumps({"text": f"{MARKUP} {PARAGRAPH}"}))
    (folder / "texts/.hidden.txt").write_bytes(b"\xff")
    collection = {"corpus": "texts", "pipeline": "pipeline", "embedder": "embedder", "pilot": 2, "prompts": 100}
    config = {"corpus": "none", "collection": collection}
    output = succeed(folder, config, "prompts")
    return SimpleNamespace(
        folder=folder, config=config, output=output, table=read_table(folder / "out/prompts/prompts.tsv")
    )


@pytest.mark.full
def test_every_protocol_has_its_own_premises_and_its_pilot(drawn):
    table = drawn.table
    assert table.query("batch == 'pilot'")["protocol"].value_counts().to_dict() == dict.fromkeys(PROTOCOLS, 2)
    assert table["premise"].str.lower().is_unique
    assert table["premise"].str.contains(MARKUP, regex=False).any()
    edits = table.query("protocol == 'edit_premise'")
    assert (edits["seed"] == edits["premise"]).all()
    for protocol, column in {"edit_other": "seed", "contrast": "contrast"}.items():
        for premise, match in table.loc[table["protocol"] == protocol, ["premise", column]].itertuples(index=False):
            assert premise != match
            assert set(premise.split()) & set(match.split()) & set(scenes.PEOPLE)


@pytest.mark.full
def test_every_sentence_is_accounted_for(drawn):
    counts = read_table(drawn.folder / "out/prompts/counts.tsv").set_index(["subject", "outcome"])["count"]
    assert counts["sentences"].to_dict() == {
        "kept": 40 + 12 + 3,
        "duplicate": 2,
        "too short": 1,
        "not whole sentences": 1,
    }
    assert counts[["base", "edit_premise", "edit_other", "contrast"]].sum() == counts["sentences", "kept"]
    assert counts["paragraph"].sum() == counts["paragraphs", "kept"] == 21
    assert counts.xs(similarity.NO_SUBJECT, level="outcome").sum() > 0
    assert "The corpus is too small for more" in drawn.output


@pytest.mark.full
@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_config_shows_only_text_and_its_tasks_have_what_it_names(drawn, name):
    folder = drawn.folder / "out/prompts" / name
    view, tasks = ElementTree.parse(folder / "config.xml").getroot(), json.loads((folder / "main.json").read_bytes())
    assert {tag.tag for tag in view} == {"Header", "Text", "TextArea"}
    assert len(view.findall("TextArea")) == (2 if name == "contrast" else 3)
    assert {box.get("value") for box in view.findall("TextArea")} == {"$seed" if "edit" in name else None}
    fields = {value[1:] for tag in view if (value := tag.get("value", "")).startswith("$")}
    assert tasks
    assert all(fields <= set(task["data"]) for task in tasks)


@pytest.mark.full
def test_protocols_with_no_match_need_no_embedder_and_a_corpus_is_asked_for(drawn):
    collection = drawn.config["collection"] | {"protocols": ["base"], "embedder": "nowhere"}
    assert set(jobs(succeed(drawn.folder, drawn.config | {"collection": collection}, "prompts", "-n"))) == {
        "draw_prompts",
        "prompts",
    }
    assert "collection.corpus is not set" in snakemake(drawn.folder, {"corpus": "none"}, "prompts", "-n")[1]


@pytest.mark.full
def test_an_export_of_the_prompts_flows_into_the_tables(drawn):
    tasks = json.loads((drawn.folder / "out/prompts/paragraph/main.json").read_bytes())
    who = {"id": 1, "email": "tester@example.org"}
    export = [task | {"annotations": [annotation(n, typed(n) if n else None, who)]} for n, task in enumerate(tasks)]
    (drawn.folder / "export.json").write_text(json.dumps(export))
    (drawn.folder / "plain.json").write_text(
        json.dumps([{"premise": f"P {n}", "hypothesis": "H", "label": "en"[n % 2]} for n in range(20)])
    )
    datasets = {"mine": {"train": "export.json"}, "plain": {"train": "plain.json"}}
    succeed(drawn.folder, drawn.config | {"datasets": datasets}, "word_label_pmi", "annotation", "annotator_shortcuts")
    tables = drawn.folder / "out/tables"
    assert read_table(tables / "word_label_pmi.tsv").query("label == 'contradiction'")["word"].iloc[0] == "never"
    assert "1 row with a skipped prompt" in (tables / "word_label_pmi.md").read_text(encoding="utf-8")
    train, validation = (
        pd.read_json(drawn.folder / f"out/data/own/mine.{part}.jsonl", lines=True) for part in ("train", "validation")
    )
    assert len(train) + len(validation) == 3 * 18
    assert not set(train["premise"]) & set(validation["premise"])
    (cost,) = read_table(tables / "annotation_cost.tsv").itertuples()
    assert (cost.protocol, cost.skip_rate, cost.examples_per_minute) == ("paragraph", 1 / 19, pytest.approx(54 / 19))
    feedback, writers = (read_table(tables / f"annotator_{name}.tsv") for name in ("feedback", "shortcuts"))
    assert {*zip(feedback["annotator"], feedback["value"], strict=True)} == {("Annotator 1", writers["value"].item())}
    assert writers["value"].item() == 100
    assert "plain: not a Label Studio export" in (tables / "annotation_cost.md").read_text(encoding="utf-8")
    assert not [path for path in tables.iterdir() if b"tester@" in path.read_bytes()]
    assert "tester@example.org" in (drawn.folder / "out/private/annotators.tsv").read_text()
