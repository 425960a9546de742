"""One draw of one table by one method, and the store that lets a long comparison run in pieces."""

import json
from functools import cache

import numpy as np

from benchmarks import tables
from benchmarks.quality import simulated
from benchmarks.quality.curved_peers import CURVED_PEERS
from benchmarks.quality.peers import MAX_ITEMS, PEERS
from benchmarks.searching import ranking_loss, run_search
from mcbpso_jax import Settings
from mcbpso_jax.metrics import partial_auc
from mcbpso_jax.outcomes import SCREENING
from mcbpso_jax.survey import Reading, survey_from_arrays

# The method's settings were chosen on other draws of the first tables. The others played no part in that.
TUNING = (
    *("children", "adults_oral", "hba1c", "thyroid", "brfss"),
    *("hospital", "lending", "telecom", "remote", "alcohol", "cells", "birth"),
)
SET_ASIDE = ("attrition", "watson", "email", "credit")
REAL = TUNING + SET_ASIDE
SIMULATED = tuple(simulated.TRUTHS)
METHODS = ("guided", *CURVED_PEERS, *PEERS, "paper")
USUAL_METHODS = ("guided", *CURVED_PEERS, "strongest", "lasso")
LEAST_UNSEEN = 850
MOST_UNSEEN = 10_000


@cache
def load(table):
    if table in SIMULATED:
        return survey_from_arrays(*simulated.simulate(table), Reading())
    return tables.load(table)


def run_draw(table, rows, draw, method):
    """{name: [pAUC on unseen rows, items]} for each form that the method gives."""
    seen, unseen = tables.draw(load(table), rows, draw)
    if len(unseen.y) > MOST_UNSEEN:
        unseen = tables.draw(unseen, MOST_UNSEEN, 0)[0]

    found = {}
    if method in CURVED_PEERS:
        found[method], forms = CURVED_PEERS[method](seen, unseen, draw), {}
    elif method in PEERS:
        # That method's encoding has no ramps.
        encoder, problem = SCREENING.encode(seen, Settings(method="paper"))
        forms = PEERS[method](problem, draw)
    else:
        searched = run_search(seen, Settings(method=method, max_items=MAX_ITEMS).resolve(seen), draw)
        encoder, evaluator = searched.encoder, searched.evaluator
        chosen = {method: searched.masks[searched.recommended]}
        if method == "guided":
            chosen["guided, best form"] = searched.masks[np.argmin(ranking_loss(searched))]
            found["guide, all items"] = evaluator.guide.score(encoder.matrix(unseen)), len(seen.items)
        forms = {name: (mask, evaluator.fit(mask)) for name, mask in chosen.items()}
    for name, (mask, model) in forms.items():
        assert mask.sum() <= MAX_ITEMS, f"{name} broke the limit"
        found[name] = model.score(encoder.select(mask).matrix(unseen)), int(mask.sum())
    return {name: [float(partial_auc(unseen.y, score)), items] for name, (score, items) in found.items()}


def stored(folder, table, rows, draw, method, compute):
    """A draw's result from the folder. If it is not there, it is computed and stored, or else empty."""
    path = folder / f"{table}-{rows}-{method}-{draw}.json"
    if not path.exists() and compute and len(load(table).y) >= rows + LEAST_UNSEEN:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run_draw(table, rows, draw, method)))
    return json.loads(path.read_text()) if path.exists() else {}
