"""The thesis's neural controller beside qbound's default, on the cart and pendulum."""

from statistics import median

from experiments import Json, run_all, table

SEEDS = range(1, 21)
LEARNERS: dict[str, Json] = {
    f"Networks, rates {value} and {policy}": {
        "episodes": 200,
        "value_rate": value,
        "policy_rate": policy,
    }
    for value in (0.1, 0.01)
    for policy in (0.1, 0.01)
} | {"qbound's default": {"transitions": 200}}


def measure() -> Json:
    return run_all(
        {
            f"{name} {seed}": {"experiment": "balance", "plant": "cart-pendulum", "seed": seed}
            | how
            for name, how in LEARNERS.items()
            for seed in SEEDS
        }
    )


def report(results: Json) -> Json:
    rows = []
    for name in LEARNERS:
        runs = [results[f"{name} {seed}"] for seed in SEEDS]
        upright = [run for run in runs if run["upright"] == 1]
        centred = [run for run in upright if run["distance"] <= 0.1]
        transitions = median(run["transitions"] for run in runs)
        seconds = median(run["seconds"] for run in runs)
        rows.append([name, len(upright), len(centred), f"{transitions:,.0f}", f"{seconds:.2f} s"])
    headings = ["Of 20 seeds", "Upright", "And centred", "Transitions", "CPU"]
    return {"neural_table": table(headings, rows)}
