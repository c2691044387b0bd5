import json

import pandas as pd

from core.learn.arl import Step
from core.report.experiments import front_figure, search_sentence, trust_series


def test_long_runs_are_averaged_and_a_missing_trust_stays_missing():
    acted = ["AAAA", "AA--", "RRRR", "RRRA"]
    steps = [Step(n, n, None if n < 2 else 1.0, who, 0, 0, 0) for n, who in enumerate(acted)]
    series = json.loads(json.dumps(trust_series(pd.DataFrame(steps), most=2), allow_nan=False))
    assert (series["step"], series["size"]) == ([0, 2], 2)
    assert (series["adaptive_trust"], series["rules_trust"]) == ([0.5, 2.5], [None, 1])
    assert (series["A"], series["R"], series["-"]) == ([75, 12.5], [0, 87.5], [25, 0])


def test_a_network_without_a_reward_is_named_as_missing_and_the_rest_keep_their_places():
    scores = [(5, None), (9, -1.0), (12, -3.0), (2, -2.0)]
    found = [{"shape": f"2-{n}-1", "rules": n, "reward": reward} for n, reward in scores]
    search = {"role": "defender", "attack": "random", "candidates": found, "front": [3, 1]}
    beaten, front, chosen = front_figure(search, 2)["data"]
    assert (beaten["customdata"], front["x"], chosen["y"]) == ([2], [2, 9], [-3.0])
    assert "best reward is that of 2-9-1" in search_sentence(search)
    assert "Not drawn" in search_sentence(search)
