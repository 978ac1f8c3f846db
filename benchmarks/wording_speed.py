"""All pairwise wording scores for 269 questions, beside sts-select.

Needs the models extra and `pip install sts-select`. That package encodes both texts afresh for each
pair, so it is timed on a sample of the pairs, and its time for all of them is extrapolated.
"""

import argparse
import os
import time
from importlib.util import find_spec
from math import comb
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, machine, print_table
from cohortsift.wording import hub, load_encoder, similarity_of
from cohortsift.wording.finetune.run import DEFAULT_BASE
from cohortsift.wording.texts import shortened

OUTCOME = "Feeling down, depressed, or hopeless"


def our_scores(wording: dict[str, str]) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    similarity = similarity_of(list(wording), wording, OUTCOME)
    scores = np.array([*map(similarity.to_question, range(len(wording))), similarity.relevance])
    return scores, time.perf_counter() - start


def their_scores(texts: list[str]) -> tuple[dict[tuple[int, int], float], float]:
    from sentence_transformers import SentenceTransformer
    from sts_select.scoring import SentenceTransformerScorer

    model = SentenceTransformer(str(hub.fetch(DEFAULT_BASE)), device="cpu", local_files_only=True)
    model.encode("Warm up.")
    # The package insists on a GPU, so it is handed the same model on the CPU, already loaded.
    with patch("sentence_transformers.SentenceTransformer", return_value=model):
        start = time.perf_counter()
        scorer = SentenceTransformerScorer(
            np.zeros((1, len(texts))), None, texts, [OUTCOME], model_path=DEFAULT_BASE
        )
        return scorer.X_pairings, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only see that it runs")
    n_questions, n_sampled = (30, 4) if parser.parse_args().quick else (269, 24)
    codebook = pd.read_csv(SHARED / "surveys/nhanes_2017/codebook.csv", index_col="name")
    wording = codebook["text"].dropna().sample(n_questions, random_state=0).to_dict()
    # Both sides read the same words.
    short = shortened(wording.values())
    wording = {name: short.get(text, text) for name, text in wording.items()}
    texts = list(wording.values())

    load_encoder()  # Fetches the files if need be, but loads nothing.
    with TemporaryDirectory() as empty, patch.dict(os.environ, COHORTSIFT_CACHE=empty):
        ours, cold = our_scores(wording)
        _, warm = our_scores(wording)

    if not find_spec("sts_select"):
        print("sts-select is not installed, and so is left out.")
        print_table(
            ("cohortsift", "Seconds"), [("empty cache", f"{cold:.2f}"), ("again", f"{warm:.3f}")]
        )
        return

    # Evenly spaced by length, so that the sample costs what the whole would.
    by_length = np.argsort([len(text) for text in texts])
    sample = [int(part[len(part) // 2]) for part in np.array_split(by_length, n_sampled)]
    theirs, sampled = their_scores([texts[each] for each in sample])
    n_timed, n_pairs = comb(n_sampled + 1, 2), comb(n_questions + 1, 2)
    whole = sampled * n_pairs / n_timed
    gap = max(abs(ours[sample[a], sample[b]] - score) for (a, b), score in theirs.items())

    print(f"{n_questions} NHANES questions and an outcome: {n_pairs:,} pairs ({machine()}).")
    print(f"The two packages' scores differ by at most {gap:.0e}.")
    print_table(
        ("", "Seconds", "Times faster"),
        [
            (f"sts-select, from {n_timed} pairs in {sampled:.1f} s", f"{whole:,.0f}", "1"),
            ("cohortsift, empty cache, loading the model", f"{cold:.2f}", f"{whole / cold:,.0f}"),
            ("cohortsift, again", f"{warm:.3f}", f"{whole / warm:,.0f}"),
        ],
    )


if __name__ == "__main__":
    main()
