"""python -m benchmarks [SECTION...] prints each section as a Markdown table."""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from benchmarks import (
    bias,
    comparison,
    costs,
    features,
    model_sizes,
    models,
    permanova,
    pilots,
    plugins,
    reading,
    rivals,
    solving,
    subjects,
)

SECTIONS = {
    "workloads": comparison.workloads,
    "shapes": comparison.shapes,
    "calls": comparison.calls,
    "permanova": permanova.permanova,
    "metrics": permanova.metrics,
    "formulas": models.formulas,
    "adjusted-power": models.adjusted_power,
    "screen": models.screen,
    "covariate-sizes": model_sizes.covariate_sizes,
    "curved-sizes": model_sizes.curved_sizes,
    "spread-sizes": model_sizes.spread_sizes,
    "subject-sizes": model_sizes.subject_sizes,
    "bias": bias.bias,
    "worth": bias.worth,
    "coverage": bias.coverage,
    "solved-coverage": bias.solved_coverage,
    "cores": costs.cores,
    "startup": costs.startup,
    "growth": costs.growth,
    "features": features.features,
    "rivals": rivals.rivals,
    "pilots": pilots.pilots,
    "solve": solving.solving,
    "reading": reading.reading,
    "cells": reading.cells,
    "hidden-subjects": subjects.subjects,
    "plugins": plugins.plugins,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"Choose from: {', '.join(SECTIONS)}.")
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n## {name}\n")
        for number, cells in enumerate(SECTIONS[name]()):
            print("|", " | ".join(cells), "|", flush=True)
            if not number:
                print("| --- " * len(cells) + "|")
