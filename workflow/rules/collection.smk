# The five collection protocols: from a corpus to prompts.

from nlilab.wiring.grid import CORPUS

COLLECTION = grid.config.collection
CORPUS_FOLDER = RESULTS / "corpus"
PROMPTS = RESULTS / "prompts"
FROM_THE_HUB = inputs.own_files(grid, CORPUS) if CORPUS in grid.sources else {}


rule read_corpus:
    input:
        files=[FROM_THE_HUB["table"]] if FROM_THE_HUB else list(grid.corpus.values()),
        origin=[FROM_THE_HUB["origin"]] if FROM_THE_HUB else [],
    output:
        paragraphs=CORPUS_FOLDER / "paragraphs.jsonl",
        record=CORPUS_FOLDER / "paragraphs.json",
    log:
        LOGS / "corpus/read.log",
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=30, mem_mb=6000),
    params:
        step="read_corpus",
        names=list(grid.corpus) or [COLLECTION.corpus],
        options={"encoding": codec(COLLECTION.encoding), **COLLECTION.model_dump(include={"column", "max_documents"})},
    script:
        "../scripts/collect.py"


rule split_corpus:
    input:
        CORPUS_FOLDER / "paragraphs.jsonl",
        CORPUS_FOLDER / "paragraphs.json",
    output:
        premises=CORPUS_FOLDER / "premises.jsonl",
        record=CORPUS_FOLDER / "premises.json",
    log:
        LOGS / "corpus/split.log",
    benchmark:
        TIMINGS / "corpus/split.tsv"
    conda:
        torch_env("collection")
    resources:
        **needs(minutes=180, mem_mb=4000),
    params:
        step="split_corpus",
        options=COLLECTION.model_dump(include={"pipeline", "min_words", "max_words", "max_paragraph_words"}),
    script:
        "../scripts/collect.py"


rule fetch_embedder:
    input:
        local_files(COLLECTION.embedder),
    output:
        RESULTS / "encoders/embedder.json",
    log:
        LOGS / "encoders/embedder.log",
    localrule: True
    conda:
        "../../envs/data.yaml"
    resources:
        **needs(minutes=120, mem_mb=1000),
    params:
        step="fetch_embedder",
        name=COLLECTION.embedder,
        revision=grid.config.revisions.get(COLLECTION.embedder),
    script:
        "../scripts/fetch.py"


rule embed_sentences:
    input:
        local_files(COLLECTION.embedder),
        premises=CORPUS_FOLDER / "premises.jsonl",
        embedder=RESULTS / "encoders/embedder.json",
    output:
        embeddings=CORPUS_FOLDER / "embeddings.npy",
        record=CORPUS_FOLDER / "embeddings.json",
    log:
        LOGS / "corpus/embed.log",
    benchmark:
        TIMINGS / "corpus/embed.tsv"
    conda:
        torch_env("collection")
    threads: model_threads
    resources:
        **model_needs((120, 6000)),
    params:
        step="embed_sentences",
    script:
        "../scripts/collect.py"


rule draw_prompts:
    input:
        CORPUS_FOLDER / "premises.json",
        CORPUS_FOLDER / "embeddings.json" if COLLECTION.needs_matches else [],
        premises=CORPUS_FOLDER / "premises.jsonl",
        embeddings=CORPUS_FOLDER / "embeddings.npy" if COLLECTION.needs_matches else [],
    output:
        expand(
            PROMPTS / "{protocol}/{file}",
            protocol=COLLECTION.protocols,
            file=["config.xml", "instructions.html", "pilot.json", "main.json"],
        ),
        prompts=PROMPTS / "prompts.tsv",
        counts=PROMPTS / "counts.tsv",
        record=PROMPTS / "prompts.json",
    log:
        LOGS / "corpus/prompts.log",
    benchmark:
        TIMINGS / "corpus/prompts.tsv"
    conda:
        torch_env("collection")
    resources:
        **needs(minutes=60, mem_mb=8000),
    params:
        step="draw_prompts",
        options=COLLECTION.model_dump(include={"protocols", "pilot", "prompts", "seed", "neighbours"}),
    script:
        "../scripts/collect.py"
