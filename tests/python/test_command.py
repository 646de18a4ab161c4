"""The qbound command, against a real server."""

import json
import re
import subprocess
from pathlib import Path

import pytest

LINE = "--state x=-1:1 --action a=-1:1 --discount 0.8"
STEP = '{"state":[0.5],"action":[-1],"reward":-0.4,"next_state":[0.4]}\n'


class Command:
    def __init__(self, address):
        self.address = address

    def run(self, words, input=""):
        command = ["qbound", "--server", self.address, *words.split(" ")]
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=120)

    def text(self, words, input=""):
        result = self.run(words, input)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, words, input=""):
        return json.loads(self.text(f"{words} --json", input))

    def error(self, words, input=""):
        result = self.run(words, input)
        assert result.returncode in (1, 2) and result.stdout == ""
        return result.stderr


@pytest.fixture
def qb(server):
    return Command(server.address)


def test_every_subcommand_has_examples_and_is_in_the_manual(qb):
    manual = (Path(__file__).parents[2] / "docs/command.md").read_text()
    names = re.findall(r"^  ([a-z][a-z-]+)(?:, \w+)?   ", qb.text("--help"), re.MULTILINE)
    assert len(names) > 20
    for name in names:
        assert f"qbound {name} " in qb.text(f"{name} --help").split("Examples:")[1].replace(
            "\n", " "
        )
        assert f"`{name}" in manual


def test_flags_and_files_give_the_same_spec(qb):
    qb.text(
        "create rig --state t=-3:3:periodic --state w --state v=-1:1:clips --state up=0: "
        "--action gear=1,2,3 --discount 0.9 --sensor-noise 0,0.1,0,0 --period 0.05"
    )
    spec = json.loads(qb.text("spec rig"))
    clips = {"kind": "KIND_CLIPS"}
    assert spec == {
        "state": [
            {"name": "t", "min": -3, "max": 3, "periodic": True},
            {"name": "w", "sensor_noise": 0.1},
            {"name": "v", "min": -1, "max": 1, "below": clips, "above": clips},
            {"name": "up", "min": 0},
        ],
        "action": [{"name": "gear", "values": [1, 2, 3]}],
        "discount": 0.9,
        "period": 0.05,
    }
    qb.text("create rig --spec -", json.dumps(spec))
    assert "ALREADY_EXISTS" in qb.error("create rig --discount 0.5 --spec -", json.dumps(spec))
    qb.text("delete rig")
    assert qb.json("list") == {"stores": []}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("create rig", "--spec"),
        ("create rig --state -1:1", "starts with its name"),
        ("create rig --state x=a:1", "--state: 'a' is not a finite number"),
        (f"create rig {LINE} --disturbance 1,2", "one number for each state axis"),
        ("create rig --spec missing.json", "cannot read the file missing.json"),
        (f"create ../rig {LINE}", "INVALID_ARGUMENT"),
        ("act rig --state nan", "not a finite number"),
        ("act rig --state 0", "NOT_FOUND"),
        ("log rig --since yesterday", "--since"),
        ("plant rocket", "qbound plant lists them"),
        ("plant slider --from 1", "--from"),
        ("plant line --transitions -5", "--transitions: give a number from 0"),
        ("plant puddle-world --until-gap 1", "declares no slopes"),
    ],
)
def test_bad_input_is_named(qb, words, message):
    assert message in qb.error(words)


def test_a_stopped_server_is_an_error_at_once(qb, server):
    server.stop()
    assert "Is qbound-server running?" in qb.error("list")


def test_submit_is_whole_or_nothing_and_counts_a_named_file_once(qb):
    qb.text(f"create line {LINE}")
    assert "line 3: not a Transition" in qb.error("submit line", STEP + "\n{oops\n")
    assert "line 2: reward" in qb.error("submit line", STEP + STEP.replace('"reward":-0.4,', ""))
    assert "line 2: state" in qb.error("submit line", STEP + STEP.replace("[0.5]", "[0,0]"))
    for _ in range(2):
        assert qb.json("submit line --client-id monday", STEP * 2) == {"transitions": "2"}
    log = qb.text("log line --json")
    assert qb.json("submit line --stream", log) == {"transitions": "4"}
    assert qb.text("log line --json --positions 2:3") == log


def test_names_stay_text(qb):
    spec = {"state": [{"name": "\u009b2J"}], "action": [{"name": "a", "values": [0, 1]}]}
    result = qb.run("create odd --spec - --discount 0.5", json.dumps(spec))
    assert "\u009b" not in result.stdout + result.stderr
    qb.text(f"create line {LINE}")
    result = qb.run("submit line --client-id \x1b[2J\nforged", STEP)
    printed = result.stderr + qb.text("log line") + qb.error("submit line", '{"\\u001b":1}')
    assert "\x1b" not in printed and "\nforged" not in printed


def test_queries_print_bounds_that_are_rounded_outward(qb):
    qb.text("plant line --transitions 300")
    points = "".join(f'{{"state":[{i / 50 - 1}],"action":[0.3]}}\n' for i in range(100))
    exact = qb.json("evaluate line --points -", points)["values"]
    rows = [row.split() for row in qb.text("evaluate line --points -", points).splitlines()[1:-2]]
    for value, row in zip(exact, rows, strict=True):
        assert value["lower"] - 1e-3 < float(row[2]) <= value["lower"]
        assert value["upper"] <= float(row[4]) < value["upper"] + 1e-3
    assert qb.json("act line --state -0.7 --policy lower")["action"][0] > 0
    assert "No action clears the floor" in qb.text("act line --state 0.9 --floor 1")
    assert "loses at most" in qb.text("assess line --state 0.5 --action 1")
    assert len(qb.text("suggest line --count 7").splitlines()) == 8


def test_control_answers_each_line_and_stores_its_steps(qb):
    qb.text(f"create line {LINE}")
    act = {"state": [0.5], "policy": "POLICY_EXPLORE"}
    lines = [{"act": act}, {"submit": {"transitions": [json.loads(STEP)]}, "act": act}]
    replies = qb.text("control line --deadline-ms 30000", "\n".join(map(json.dumps, lines)))
    assert [len(json.loads(reply)["action"]) for reply in replies.splitlines()] == [1, 1]
    assert qb.json("status line")["store"]["transitions"] == "1"


def test_a_refuted_store_explains_itself_and_an_update_cures_it(qb):
    qb.text(f"create line {LINE} --slopes 1,0.1 --value-range -5:2")
    assert qb.json("plant line --sample random")["guarantee"] == "refuted"
    status = qb.text("status line")
    assert "Why it is refuted" in status and "value_slopes.slopes[0]: 1 ->" in status
    assert "lower limits" in status
    updated = qb.run("update line --slopes 5,0.5")
    assert "certified, given" in updated.stdout and "1000 of 1000" in updated.stderr


def test_a_restated_axis_keeps_its_noise_and_the_edges_that_stay(qb):
    qb.text("create rig --state x=-1:1:clips --action a=0:1 --discount 0.5 --sensor-noise 0.05")
    qb.text("update rig --state x=-1:2")
    axis = qb.json("spec rig")["state"][0]
    assert axis["sensor_noise"] == 0.05
    assert axis["below"]["kind"] == "KIND_CLIPS" and "above" not in axis


def test_exclusion(qb):
    qb.text("plant line --transitions 20")
    assert qb.json("exclude line --positions 5:9")["store"]["excluded"] == "5"
    assert qb.json("include line --since 2000-01-01T00:00:00Z")["store"]["excluded"] == "0"


def test_copies(qb, tmp_path):
    qb.text("plant line --transitions 50")
    qb.text("snapshot create line early")
    qb.text("plant line --transitions 10")
    assert "early" in qb.text("snapshot list line")
    assert qb.json("snapshot restore line early old")["store"]["transitions"] == "50"
    qb.text("snapshot delete line early")
    assert "early" not in qb.text("snapshot list line")

    file = tmp_path / "line.qbound"
    assert "NOT_FOUND" in qb.error(f"export-store other {file}") and not file.exists()
    qb.text(f"export-store line {file}")
    assert "exists" in qb.error(f"export-store line {file}")
    qb.text(f"import-store copy {file}")
    assert qb.text("log copy --json") == qb.text("log line --json")
    assert qb.json("backup monday")["transitions"] == "170"


def test_until_gap_forecast_and_suggested_slopes(qb):
    report = qb.json("plant line --until-gap 1")
    assert report["gap"] <= 1
    assert qb.json("forecast line --width 0.5 --starts -1:1")["width"] == pytest.approx(
        report["gap"]
    )
    assert qb.run("plant line --until-gap 0.001 --transitions 10").returncode == 1
    assert "plant_slopes" in json.loads(qb.text("suggest-slopes line"))


def test_a_plant_is_trained_online_and_driven(qb):
    report = qb.json("plant car-on-hill --transitions 1500 --episodes 3")
    assert (report["transitions"], report["terminated"]) == (1500, 3)
    trace = qb.text("plant line --transitions 300 --from 0.9 --steps 12").splitlines()
    assert trace[0].split()[:4] == ["STEP", "x", "a", "LOWER"]
    assert abs(float(trace[12].split()[1])) < 0.1


def test_an_update_says_what_it_leaves_and_what_it_loses(qb):
    qb.text(f"create line {LINE} --retention 20")
    qb.text("submit line", STEP * 5)
    qb.text("settle line")
    qb.text("pin line first")
    qb.text("submit line", STEP * 20)
    qb.text("settle line")
    qb.text("snapshot create line")
    assert "dropped those 5 transitions" in qb.text("verify line --plant line --episodes 1")
    assert "relearns" not in qb.text("update line --retention 100")
    text = qb.text("update line --envelope x=-0.5:0.5")
    assert "relearns from the 20 that are left" in text
    assert "live pin 'first' is unchanged" in text and "qbound promote line latest" in text


def test_an_envelope_outside_its_range_is_refused(qb):
    assert "state[0].envelope: lies wholly" in qb.error(f"create line {LINE} --envelope x=55:145")
    qb.text(f"create line {LINE} --envelope x=0:145")
    assert "state[0].envelope: lies wholly" in qb.error("update line --envelope x=-9:-2")


def test_an_undefined_reward_is_a_problem_also_after_a_restart(qb, server):
    qb.text(f"create line {LINE} --reward log(next_x)")
    qb.text("submit line", STEP + STEP.replace("[0.4]", "[-0.4]"))
    qb.text("settle line")
    assert "such as position 1," in qb.text("status line")
    server.stop()
    server.start()
    assert any("such as position 1," in qb.text("status line") for _ in range(100))
    qb.text("exclude line --positions 1")
    qb.text("settle line")
    assert "undefined" not in qb.text("status line")
