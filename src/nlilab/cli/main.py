"""The entry point of the `nlilab` command. It imports only what the given subcommand needs."""

import gc
import sys

from nlilab.errors import InputError


def _dispatch(words: list[str]) -> None:
    asks_for_help = words[1:] in (["-h"], ["--help"])
    if words[:1] in (["run"], ["doctor"]) and not asks_for_help:  # Snakemake's options are its own to parse
        from nlilab.cli import workflow_commands

        getattr(workflow_commands, words[0])()
    else:
        from nlilab.cli.app import app, one_value_each

        app(one_value_each(words), "nlilab")


def main() -> None:
    # Collecting garbage again and again while the large libraries are imported takes seconds.
    gc.set_threshold(200_000)
    try:
        _dispatch(sys.argv[1:])
    except InputError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: nlilab ran out of memory. Allow it more, or take a sample of the data")
    finally:
        gc.freeze()  # and so does the collection at exit
