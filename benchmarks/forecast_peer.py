"""statsforecast's half of benchmarks/forecast.py. It runs in an environment of its own.

Reads series as JSON from standard input, and prints the forecasts and the CPU time of each model.
"""

import json
import sys
import time
import warnings

import numpy as np
from statsforecast.models import AutoARIMA, AutoETS


def main() -> None:
    warnings.simplefilter("ignore")
    task = json.load(sys.stdin)
    series, horizon = [np.array(values) for values in task["series"]], task["horizon"]
    results = {}
    for name, kind in {"AutoETS": AutoETS, "AutoARIMA": AutoARIMA}.items():
        model = kind(season_length=task["season"])
        model.forecast(series[0], horizon, level=[95])  # whatever loads or compiles is not timed
        started = time.process_time()
        forecasts = [model.forecast(values, horizon, level=[95]) for values in series]
        seconds = time.process_time() - started
        keys = ("mean", "lo-95", "hi-95")
        prediction = [[forecast[key].tolist() for forecast in forecasts] for key in keys]
        results[name] = {"seconds": seconds, "prediction": prediction}
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
