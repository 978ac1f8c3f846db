"""Run with ``python -m benchmarks.cohorts [SECTION ...] [--quick]``.

First: ``pip install -r benchmarks/requirements-quality.txt``.
"""

import argparse
import warnings

from benchmarks.cohorts import points, sections
from benchmarks.common import machine

SECTIONS = {
    "kinds": sections.kinds,
    "shapes": sections.shapes,
    "cut": sections.score_behind_a_cut,
    "rotterdam": sections.rotterdam,
    "points": points.points,
    "cost": sections.cost,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(sorted(unknown))}")
warnings.simplefilter("ignore")
print(f"{machine()}\n")
for section in arguments.sections or SECTIONS:
    SECTIONS[section](arguments.quick)
