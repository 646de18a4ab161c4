"""The CSV that qbound writes, and reads back."""

import json

from desk import as_csv, moves


def test_a_simulator_works_through_files_and_the_log_comes_back_out(desk):
    line = "--state x=-1:1 --action a=-1:1 --discount 0.8 --slopes 5,0.5 --value-range -5:2"
    desk.text(f"create line {line}")
    points = [(float(p["x"]), float(p["a"])) for p in desk.table("suggest line --count 300 --csv")]
    rows = [(x, a, after := min(max(x + 0.1 * a, -1), 1), -abs(after)) for x, a in points]
    desk.write("results.csv", as_csv("x,a,next_x,reward", rows))
    desk.text("import line results.csv")

    values = desk.table("slice line --over x,a --points 5")
    assert len(values) == 25
    for row in values:
        after = abs(min(max(float(row["x"]) + 0.1 * float(row["a"]), -1), 1))
        truth = -sum(0.8**k * max(after - 0.1 * k, 0) for k in range(11))
        assert float(row["lower"]) <= truth <= float(row["upper"]) < float(row["lower"]) + 4
    policy = desk.table("slice line --over x=-0.8:0.8 --points 2")
    assert [(row["x"], round(float(row["a"]))) for row in policy] == [("-0.8", 1), ("0.8", -1)]

    desk.text("exclude line --positions 5:9")
    assert [
        row["log_position"] for row in desk.table("log line --csv") if row["excluded"] == "1"
    ] == list("56789")
    log = desk.json("log line")
    assert moves(log) == [row[:3] for row in rows]
    assert (
        desk.steps(desk.text("log line --csv"), "--state x --action a", "copy")
        == log[:5] + log[10:]
    )


def test_names_that_a_spreadsheet_would_compute_stay_text(desk):
    state = [{"name": "=1+1", "min": 0, "max": 1}, {"name": '@a,"b";=c', "min": 0, "max": 1}]
    desk.text("create odd --spec - --action -u=0:1 --discount 0.5", json.dumps({"state": state}))
    step = '{"state":[0,1],"action":[1],"reward":-2,"next_state":[1,0]}'
    desk.text("submit odd --client-id +cmd", step)
    (row,) = desk.table("log odd --csv")
    assert list(row)[1:4] == ["'=1+1", '\'@a,"b";=c', "'-u"]
    assert (row["client_id"], row["reward"]) == ("'+cmd", "-2")
    first, second = desk.steps(desk.text("log odd --csv"), "", "odd")
    assert first == second
