"""What a run says when it starts and when it ends."""

from nlilab.wiring.grid import Grid


def opening(grid: Grid) -> str:
    lines = [f'{grid.root} lacks some data. These will be shown as "not available":', *grid.not_available()]
    return "\n  ".join(lines)


def closing(grid: Grid) -> str:
    lines = [f"\nThe results are in {grid.results}: see tables/ and figures/."]
    if grid.not_available():
        lines.append(opening(grid))
    if grid.synthetic:
        lines += [
            "They come from synthetic data, and say nothing about the papers. For real numbers:",
            "  source .venv/bin/activate",
            "  snakemake --cores all --resources gpu=1 --config preset=laptop   # a small encoder, on a CPU",
            "  snakemake --cores all --resources gpu=1 --config preset=paper    # the papers' grids, on GPUs",
        ]
    return "\n".join(lines)
