"""qbound import, against a real server."""

import datetime

import numpy as np
import pytest
from desk import AXES, CLEAN, GOAL, as_csv, marks, moves

import qbound


def stamped(format, start=datetime.datetime(2027, 1, 1, 23, 59, 59)):
    rows = [line.split(",") for line in CLEAN.splitlines()[1:]]
    for row in rows:
        row[0] = (start + datetime.timedelta(seconds=float(row[0]))).strftime(format)
    return as_csv("time,x,u", rows)


DIALECTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
    "tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": "# " + CLEAN.replace(",", "   "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
    "old mac": CLEAN.replace("\n", "\r"),
    "quotes": '"time","x","u"\n0,"1.5",2\n0.5,1.25,"\u22121"\n1,"1,000.5",+5e-1\n1.5,-3,0\n',
    "title": 'Run 7\n"Channels",x,u\n\n' + CLEAN.replace("\n", "\ns,m,V\n", 1),
    "case and units": CLEAN.replace("time,x,u", "Time (s), X [m] ,U"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "notes": 'time,x,u,note\n0,1.5,2,"a, b\nc"\n0.5,1.25,-1,\n1,1000.5,0.5,\n1.5,-3,,\n',
    "a row twice": CLEAN.replace("0.5,1.25,-1\n", "0.5,1.25,-1\n" * 2),
    "milliseconds": "time [ms],x,u\n7,1.5,2\n507,1.25,-1\n1007,1000.5,0.5\n1507,-3,0\n",
    "epoch": CLEAN.replace("\n0", "\n1800000000")
    .replace("\n1,", "\n1800000001,")
    .replace("\n1.5,", "\n1800000001.5,"),
    "durations": "time,x,u\n0 sec,1.5,2\n0.5 sec,1.25,-1\n1 sec,1000.5,0.5\n1.5 sec,-3,0\n",
    "iso": stamped("%Y-%m-%dT%H:%M:%S.%f+01:00"),
    "matlab": stamped("%d-%b-%Y %H:%M:%S.%f"),
    "american": stamped("%m/%d/%Y %I:%M:%S.%f %p"),
    "european": stamped("%d.%m.%Y %H:%M:%S.%f"),
    "time of day": stamped("%H:%M:%S.%f"),
}


def test_every_dialect_gives_the_same_transitions_which_count_once(desk):
    clean = desk.steps(CLEAN, f"{AXES} {GOAL}")
    assert moves(clean) == [(1.5, 2, 1.25), (1.25, -1, 1000.5), (1000.5, 0.5, -3)]
    assert not any("duration" in step for step in clean)
    for name, text in DIALECTS.items():
        assert desk.steps(text, f"{AXES} {GOAL}") == clean, name
    assert desk.steps(CLEAN.split("\n", 1)[1], "--columns time,x,u") == clean


BROKEN = {
    CLEAN.replace("1.25", "oops"): "line 3, column 2 (x): 'oops' is not",
    CLEAN.replace("1.25", "inf").replace("\n", "\r\n"): "line 3, column 2 (x): 'inf'",
    CLEAN.replace("1.25", "NaN"): "line 3, column 2 (x): the value is missing",
    CLEAN.replace("-1", ""): "line 3, column 3 (u): the value is missing",
    CLEAN.replace("1.25", "1,25"): "line 3, column 4: the row has more cells",
    CLEAN + "2,4": "line 6, column 3 (u): the row ends",
    CLEAN.replace("1.25", '"1.25'): "line 3, column 2: a quote is not closed",
    CLEAN.replace("\n1,", "\nnoon,"): "line 4, column 1 (time): 'noon'",
    "time;x;u\n0;1.250;2\n1;999;3\n": "line 2, column 2 (x): '1.250' may have decimals or",
    "time;x;u\n0;1,5;2\n1;2.5;3\n": "line 3, column 2 (x): '2.5' is not a number in a file",
    "time,x,u\n3,1,2\n2,2,3\n1,3,4\n": "line 3, column 1 (time): the time does not advance",
    CLEAN.replace("x", "y"): "line 1: no column is named 'x'. The columns are time, y, u",
    "time,X,u,X\n0,1,2,3\n": "line 1: 'x' may be column 2",
    "x,u\n1,2\n2,3\n": "line 1: no column is named 'time'",
    "time,x,u\n46000.5,1,2\n46000.501,2,3\n": "line 3, column 1 (time): this may be a spreadsheet",
    "time,x,u\n": "has no rows",
    "time,x,u\n0,1,2\n": "gives no transition",
    "": "is empty",
    CLEAN.encode("utf-16"): "is not UTF-8",
}


def test_a_broken_file_is_named_with_its_line_and_column_and_nothing_is_stored(desk):
    desk.write("good.csv", CLEAN)
    for text, complaint in BROKEN.items():
        desk.write("bad.csv", text)
        error = desk.error(f"import rig good.csv bad.csv {AXES} {GOAL}")
        assert "bad.csv" in error and complaint in error
    assert "'y', which is not known" in desk.error(f"import rig good.csv {AXES} --reward=-y")
    assert "the reward of the step" in desk.error(f"import rig good.csv {AXES} --reward=log(-x)")
    desk.write("whole.csv", "x,u,next_x,duration\n0,1,2,\n2,3,4,0.7\n")
    assert "--period: some rows" in desk.error(f"import rig whole.csv {AXES} {GOAL}")
    assert "first transitions" in desk.text(f"import rig good.csv {AXES} {GOAL} --dry-run")
    assert desk.stores() == []


def test_a_fault_after_many_batches_stores_none_of_them(desk):
    before = desk.steps(CLEAN, f"{AXES} {GOAL}")
    rows = [(k / 2, k % 7, k % 2) for k in range(21_000)]
    desk.write("long.csv", as_csv("time,x,u", [*rows, (10_500, 0, 9)]))
    assert "line 21002, column 3 (u): 9 does not fit" in desk.error("import rig long.csv")
    assert desk.json("log rig") == before
    desk.write("long.csv", as_csv("time,x,u", rows))
    for _ in range(2):
        (reply,) = desk.json("import rig long.csv --no-wait")
        assert int(reply["store"]["transitions"]) == len(before) + len(rows) - 1


def test_no_step_crosses_a_file_an_episode_a_gap_or_a_missing_value(desk):
    times = [0, 1, 2, 4, 5, 6, 7, 0, 1, 2, 3, 4]
    rows = [(t, k, k % 3, "ab"[k >= 5]) for k, t in enumerate(times)]
    rows[9] = (2, "", 0, "b")
    desk.write("next.csv", as_csv("time,x,u,episode", [(5, 12, 0, "b"), (6, 13, 0, "b")]))
    log = desk.steps(as_csv("time,x,u,episode", rows), f"next.csv {AXES} {GOAL} --skip-missing")
    assert [(x, after) for x, _, after in moves(log)] == [
        (k, k + 1) for k in (0, 1, 3, 5, 7, 10, 12)
    ]


def test_no_row_is_lost_above_the_first_remark_of_a_file_without_a_header(desk):
    text = "0;1,5;2;\n1;2,5;3;\n2;3,5;1;valve\n3;4,5;0;\n"
    assert len(desk.steps(text, f"--columns time,x,u,note {AXES} {GOAL}")) == 3


def test_a_dropout_is_missing_and_a_name_may_have_any_letters(desk):
    text = "time,Höhe,u\n0,1,2\n1,2,3\n2,-9999,1\n3,4,0\n4,#NV,0\n5,3,1\n6,2,1\n"
    flags = "--state Höhe --action u --reward=-abs(Höhe)"
    desk.write("log.csv", text)
    assert "line 4, column 2" in desk.error(f"import rig log.csv {flags}")
    assert [step["state"] for step in desk.steps(text, f"{flags} --skip-missing")] == [[1], [3]]


def test_another_unit_is_refused(desk):
    desk.steps(CLEAN.replace(",x,", ",x (°C),"), f"{AXES} {GOAL}")
    desk.steps(CLEAN.replace(",x,", ",x [deg C],"), "")
    desk.write("other.csv", CLEAN.replace(",x,", ",x (K),"))
    assert "is in K, but the other data are in °C" in desk.error("import rig other.csv")


def test_a_terminated_row_is_the_last_state_and_brings_the_final_reward(desk):
    rows = [(0, 1, -1, 0), (1, 2, -2, 0), (2, "", 50, 1), (7, 1, -3, 0), (8, 1, "", 0)]
    log = desk.steps(as_csv("x,u,r,over", rows), f"{AXES} --reward r --terminated over")
    assert moves(log) == [(0, 1, 1), (1, 2, 2), (7, 1, 8)]
    assert [(s["reward"], s["terminated"]) for s in log] == [(-1, False), (48, True), (-3, False)]


def test_resampling_averages_the_action_over_time_and_wraps_angles(desk):
    rows = [(0, 170, 1, 0), (1, 180, 2, 1), (2.5, 190, 4, 2), (3, 200, 3, 0), (4, 210, 3, 0)]
    rows += [(5, 220, 3, 0), (6.25, 740, 0, 0), (7, 750, 0, 0)]
    text = as_csv("time,x (deg),u,heat", rows)
    log = desk.steps(text, f"{AXES} --angle x --period 3.1 --reward=x-heat")
    mean = (1 * 1 + 2 * 1.5 + 4 * 0.5) / 3
    assert moves(log) == [(170, pytest.approx(mean), -160), (-160, 3, 20)]
    assert [step["duration"] for step in log] == [3, 3.25]
    assert log[0]["reward"] == pytest.approx((170 - (1.5 + 2 * 0.5) / 3) * 3 / 3.1)
    certified = f"--state x=0:999 --action u {GOAL} --slopes 1,1 --value-range -9:0"
    desk.text(f"import sloped log.csv {certified} --period 3.1 --no-wait")
    assert marks(log) == marks(desk.json("log sloped")) == [True, False]
    switch = f"--state x --action u=0,1,2,3,4 {GOAL} --period 3"
    assert "cannot be averaged" in desk.error(f"import switch log.csv {switch}")


def test_averaged_steps_neither_narrow_nor_refute_bounds_that_are_declared_later(desk):
    # Both actions move x up. Their mean, 0, would leave it where it is.
    rows = [(k, k / 100, (-1) ** k) for k in range(41)]
    log = desk.steps(
        as_csv("time,x,u", rows), "--state x=0:1 --action u=-1:1 --reward=-x --period 2"
    )
    assert marks(log) == [True] * 20
    assert desk.run("suggest-slopes rig").returncode == 1
    desk.text("export-store rig rig.qb")
    desk.text("import-store restored rig.qb")
    assert (
        desk.steps(
            desk.text("log rig --csv"),
            "--state x=0:1 --action u=-1:1 --reward=-x --period 2",
            "copy",
        )
        == log
    )
    with qbound.Client(desk.address) as client:
        for name in ("rig", "restored", "copy"):
            store = client.store(name)
            assert store.transitions().inexact.all()
            for slopes in ("20,20", "0.001,0.001"):
                desk.text(f"update {name} --slopes {slopes} --value-range -20:0")
                store.settle()
                values = store.evaluate([0.1], [0])
                assert values.certified and (values.lower[0], values.upper[0]) == (-20, 0)
                assert values.estimate[0] < 0
        store.submit(*store.transitions()._replace(rewards=None, inexact=False))
        store.settle()
        assert not store.evaluate([0.1], [0]).certified


def test_an_averaged_action_makes_inexact_the_steps_that_have_it_in_their_past(desk):
    rows = [(k, k, 2.5 * (k == 5)) for k in range(15)]
    log = desk.steps(as_csv("time,x,u", rows), f"{AXES} {GOAL} --period 2 --past u=2")
    assert marks(log) == [True, True, True, False, False]


@pytest.mark.parametrize("cycle", [30, 300])
def test_an_action_that_changes_faster_than_the_plant_answers_gets_a_warning(desk, cycle):
    power = 50 + 50 * np.sin(2 * np.pi * np.arange(900) / cycle)
    rows, x = [], 0.0
    for k, u in enumerate(power):
        rows.append((k, round(x, 1), u))
        x += (power[max(k - 8, 0)] - x) / 150
    desk.write("log.csv", as_csv("time,x,u", rows))
    report = desk.text(f"import rig log.csv {AXES} {GOAL} --dry-run")
    assert ("WARNING: The action changes faster" in report) == (cycle == 30)


def test_past_values_are_real_ones_and_an_existing_spec_is_never_changed(desk):
    rows = [(k, 10 + k, 20 + k) for k in (0, 1, 2, 3, 7, 8, 9, 10)]
    flags = f"{AXES} --delay 2 --past x=1 --parameter goal=0:9 --reward=goal-x-u_1 --unit x=m"
    for _ in range(2):
        log = desk.steps(as_csv("time,x,u", rows), flags)
        assert moves(log) == [
            (x, x - 1, x + 9, x + 8, x + 10, x + 1, x, x + 10, x + 9) for x in (12, 19)
        ]
    assert desk.json("spec rig")[0]["reward"] == "goal-x-u_1"
    for change in ("--reward=goal", "--period 2", "--action u=0:99", "--delay 1"):
        assert "would change its spec" in desk.error(f"import rig log.csv {change}")
    assert "in their order" in desk.error("import rig log.csv --state x,time")
    desk.write("copy.csv", desk.text("log rig --csv"))
    assert "imported already" in desk.text("import rig copy.csv --no-wait")
