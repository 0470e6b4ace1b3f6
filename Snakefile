# nlilab: every table and figure of two studies of natural language inference.

import os
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
ROOT = Path(str(workflow.current_basedir))
if not (ROOT / "workflow/scripts").is_dir():
    sys.exit("Error: nlilab runs from a folder, not from an address. Install it, and use nlilab.bundle.SNAKEFILE.")
if (ROOT / "src").is_dir():
    # A checkout. Its jobs too must import this copy of the library, and not one that is installed.
    sys.path.insert(0, str(ROOT / "src"))
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")])))

from nlilab import plugins
from nlilab.errors import InputError
from nlilab.wiring import coverage, inputs, messages, model_jobs, targets
from nlilab.wiring.config import load_config, save_config
from nlilab.wiring.config_place import ConfigPlace
from nlilab.wiring.grid import Grid
from nlilab.wiring.private_values import without_placeholders
from nlilab.wiring.run_hooks import RunHooks
from nlilab.wiring.snakemake_patches import Patches

HAS_NO_OTHER_RULES = workflow.default_target is None
IS_MAIN = workflow.modifier.is_main_snakefile()
if IS_MAIN:

    configfile: "config/config.yaml" if Path("config/config.yaml").is_file() else ROOT / "config/config.yaml"

    report: "workflow/report/workflow.rst"


try:
    config.pop("running", None)  # a module is parsed again for each `use rule`
    config_values = without_placeholders(config, workflow.configfiles)
    grid = Grid(load_config(config_values), load_config(config_values, preset_caps=False))
    COVERED = targets.covered(grid)
    OPENING = messages.opening(grid)
except InputError as error:
    sys.exit(f"Error: {error}")

RESULTS = grid.results
LOGS = RESULTS / "logs"
TIMINGS = RESULTS / "timings"
# What jobs need to know, but has no say in their results. As params, a change to any would rerun them.
config["running"] = {
    "results": str(RESULTS),
    "cache": str(grid.cache),
    "trained_encoder": grid.config.neuron_study.encoder if grid.trained else None,
    "brief": bool(os.getenv(messages.BRIEF)),
    "plugins": plugins.by_kind(grid.config.plugins),
    **grid.config.model_dump(include={"mirror", "device", "save_every"}),
}
patches = Patches(workflow, grid)
hooks = RunHooks(workflow, grid, patches)

if workflow.is_main_process:
    logger.warning(OPENING)


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/render.smk"


if not grid.config.redraw:

    include: "workflow/rules/corpora.smk"
    include: "workflow/rules/own_data.smk"
    include: "workflow/rules/encoders.smk"
    include: "workflow/rules/encoded.smk"
    include: "workflow/rules/nli.smk"
    include: "workflow/rules/transfer.smk"
    include: "workflow/rules/evaluation.smk"
    include: "workflow/rules/train.smk"
    include: "workflow/rules/audit.smk"
    include: "workflow/rules/pairs.smk"
    include: "workflow/rules/models.smk"
    include: "workflow/rules/neurons.smk"
    include: "workflow/rules/whole_model.smk"
    include: "workflow/rules/collection.smk"
    include: "workflow/rules/analyses.smk"
    include: "workflow/rules/estimate.smk"


for group in targets.groups(grid):

    rule:
        name:
            group
        default_target: group == "all" and HAS_NO_OTHER_RULES
        input:
            lambda wildcards, name=group: targets.group_outputs(grid, name),


rule fetch:
    input:
        inputs.release_files(grid),
        [path for split in grid.sources for path in inputs.own_files(grid, split).values()],
        inputs.encoder_records(grid),


rule prepare:
    input:
        inputs.prepared(grid),


for target in (*targets.groups(grid)["all"], "pairs", "prompts", targets.HANDOUTS, targets.TRAINED_MODELS):

    rule:
        name:
            target
        input:
            lambda wildcards, name=target: targets.outputs(grid, name),


onstart:
    hooks.start(alone=IS_MAIN)
    if not grid.config.redraw:
        with ConfigPlace(RESULTS).writing() as path:
            save_config(grid.config, path, grid.uncapped if grid.sources else None)


onsuccess:
    hooks.finish()
    if not grid.config.redraw:
        exit_if_a_model_failed()


onerror:
    print(messages.failure(Path(log[0])), file=sys.stderr)
