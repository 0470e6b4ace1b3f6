# nlilab: every table and figure of two studies of natural language inference.

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT / "workflow/scripts"))

from nlilab.errors import InputError
from nlilab.wiring import messages, targets
from nlilab.wiring.config import load_config, save_config
from nlilab.wiring.grid import Grid


configfile: ROOT / "config/config.yaml"


try:
    grid = Grid(load_config(config, ROOT / "config/presets"))
except InputError as error:
    sys.exit(f"Error: {error}")

RESULTS, LOGS, TIMINGS = grid.results, grid.results / "logs", grid.results / "timings"
# Jobs read these two from the config. As params, a change to either would rerun everything.
config.update(cache_dir=str(grid.cache), mirror=grid.config.mirror)
if workflow.is_main_process and grid.not_available():
    logger.warning(messages.opening(grid))


include: "workflow/rules/common.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/encoders.smk"
include: "workflow/rules/artifacts.smk"
include: "workflow/rules/nli.smk"
include: "workflow/rules/transfer.smk"
include: "workflow/rules/pairs.smk"
include: "workflow/rules/neurons.smk"
include: "workflow/rules/render.smk"


rule all:
    default_target: True
    input:
        lambda wildcards: targets.everything(grid),


rule fetch:
    input:
        targets.release_files(grid),
        targets.encoder_records(grid),


for target in (*targets.TABLES, *targets.FIGURES, "pairs"):

    rule:
        name:
            target
        input:
            lambda wildcards, name=target: targets.outputs(grid, name),


onstart:
    save_config(grid.config, RESULTS / "config.yaml")


onsuccess:
    print(messages.closing(grid), file=sys.stderr)
