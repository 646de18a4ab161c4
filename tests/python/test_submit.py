"""qbound submit, on repeats and on bad lines."""

from desk import GOAL, marks


def test_a_repeat_with_other_marks_is_no_repeat(desk):
    desk.text(f"create rig --state x --action u=0:1 --discount 0.5 {GOAL}")
    step = '{"state":[0],"action":[1],"next_state":[1],"inexact":true}'
    for _ in range(2):
        desk.text("submit rig --client-id one", step)
    assert "other transitions" in desk.error(
        "submit rig --client-id one", step.replace("true", "false")
    )
    assert marks(desk.json("log rig")) == [True]


def test_submit_names_the_bad_line_and_refuses_a_null(desk):
    desk.text(f"create rig --state x --state y --action u=0:1 --discount 0.5 {GOAL}")
    step = '{"state":[0,1],"action":[1],"next_state":[1,0]}\n'
    assert "line 2: state[1]: is null" in desk.error(
        "submit rig", step + step.replace("[0,", "[0,null,")
    )
    for mode in ("", "--stream"):
        bad = step * 3 + "\n" + step.replace("[1]", "[7]") + step
        assert "line 5: action[0]: 7 is outside" in desk.error(f"submit rig {mode}", bad)
        desk.text(f"submit rig {mode}", step)
