"""All the subcommands of `nlilab`."""

from collections.abc import Sequence
from typing import Annotated

import typer

import nlilab
from nlilab.bundle import ROOT
from nlilab.cli import workflow_commands
from nlilab.cli.from_spec import add_command, command_options
from nlilab.cli.reference import reference
from nlilab.cli.verb_commands import VERBS

app = typer.Typer(
    help="Audit a data set for natural language inference, evaluate, train or explain a model, or run the workflow.",
    epilog=f"The manual is {ROOT / 'README.md'}",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in VERBS:
    add_command(app, verb.command, verb.command_spec or verb.spec, verb.run)
app.command("reference")(reference)
app.command("init")(workflow_commands.init)
app.command("run", options_metavar="[TARGETS] [Snakemake's options]")(workflow_commands.run)
app.command("doctor", options_metavar="[the options of the run]")(workflow_commands.doctor)
app.command("list")(workflow_commands.list_targets)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"nlilab {nlilab.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def one_value_each(words: Sequence[str]) -> list[str]:
    """From `--on a b` to `--on a --on b`, since typer's options take a fixed number of values."""
    options = [option for verb in VERBS for option in command_options(verb.spec).values()]
    several = {option.flag for option in options if option.form.takes_several}
    spelled_out = []
    flag = ""
    has_value = False
    for word in words:
        if word.startswith("-"):
            flag, equals, _ = word.partition("=")
            has_value = bool(equals)
        else:
            if has_value and flag in several:
                spelled_out.append(flag)
            has_value = True
        spelled_out.append(word)
    return spelled_out
