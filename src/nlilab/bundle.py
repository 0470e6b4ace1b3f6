"""Where the workflow's own files are: at the top of a checkout, or inside the installed package."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "checkout" if (PACKAGE / "checkout").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(ROOT / "Snakefile")
