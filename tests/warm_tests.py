"""What the server of forks.py imports once: the libraries of Snakemake, the jobs and the command, and none of nlilab.

Each fork imports nlilab itself, since a test may run an edited copy of it.
"""

import gc
from importlib import import_module

LIBRARIES = [
    *("snakemake.cli", "snakemake.persistence.file", "snakemake.benchmark", "pydantic.main", "typer", "pooch"),
    *("smart_open", "nbformat", "jinja2", "fontTools.subset"),
    *("pandas", "pyarrow.parquet", "openpyxl", "xlsxwriter", "nltk.tokenize", "scipy.stats", "cleanlab.filter"),
    *("sklearn.metrics", "sklearn.linear_model", "sklearn.feature_extraction.text"),
    *("seaborn", "matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg", "markdown_it"),
    *("torch._dynamo", "transformers.models.auto.modeling_auto", "transformers.models.auto.tokenization_auto"),
    *("transformers.models.bert.modeling_bert", "transformers.models.roberta.modeling_roberta", "warm_models"),
]

gc.disable()
for library in LIBRARIES:
    import_module(library)
import_module("snakemake.cli").get_argument_parser()  # it finds and imports Snakemake's plugins
gc.freeze()  # or the collector of each fork would touch, and so copy, all of this memory
gc.enable()
