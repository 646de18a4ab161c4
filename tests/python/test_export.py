"""qbound export-policy: the C file, compiled and run."""

import ctypes
import json
import math
import re
import subprocess

import numpy as np
import pytest
import rigs

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
UNLEARNED, OUTSIDE_ENVELOPE, BAD_INPUT = 1, 2, 28
GUARD = ["parameters", "baseline", "max_deviation", "previous_action", "max_change"]

# Runs a call on a painted stack, and returns how much of the paint is gone.
STACK_GAUGE = """
#include <string.h>
#include <ucontext.h>
static double **given;
static unsigned char stack[1 << 16];
int p_act_guarded(double*, double*, double*, double*, double*, double*, double*);
static void call(void) {
  p_act_guarded(given[0], given[1], given[2], given[3], given[4], given[5], given[6]);
}
int stack_of(double **arguments) {
  ucontext_t here, there;
  unsigned untouched = 0;
  given = arguments;
  memset(stack, 0xa5, sizeof stack);
  getcontext(&there);
  there.uc_stack.ss_sp = stack, there.uc_stack.ss_size = sizeof stack, there.uc_link = &here;
  makecontext(&there, call, 0);
  swapcontext(&here, &there);
  while (stack[untouched] == 0xa5) ++untouched;
  return sizeof stack - untouched;
}
long operations;
void tick(void) { ++operations; }
"""


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*command, check=True):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (result.returncode == 0) == check, result.stderr
    return result.stdout if check else result.stderr


@pytest.fixture
def qb(server):
    return lambda *words, **how: run("qbound", "--server", server.address, *words, **how)


def load(tmp_path, name, *command):
    run(*command, "-shared", "-fPIC", "-Wl,-z,now", "-o", name)
    return ctypes.CDLL(tmp_path / name)


def doubles(numbers):
    return None if numbers is None else (ctypes.c_double * len(numbers))(*numbers)


def arguments(state, fields):
    return [doubles(state), *(doubles(fields.get(name)) for name in GUARD), doubles([42] * 3)]


def act(function, state, **fields):
    given = arguments(state, fields)
    return function(*given), list(given[-1])


def cart_pendulum(state, force):
    """Bijl's thesis, (2-2-1) to (2-2-3)."""
    alpha, omega, x, v = state
    s, c = math.sin(alpha), math.cos(alpha)
    angular = (5 * 9.81 * s - omega**2 * s * c - force * c) / (4 + s * s)
    linear = (force - c * angular + s * omega**2) / 5
    return [alpha + 0.05 * omega, omega + 0.05 * angular, x + 0.05 * v, v + 0.05 * linear]


def test_the_file_balances_the_cart_pendulum_also_when_shrunk(qb, client, tmp_path):
    qb("plant", "cart-pendulum", "--transitions", "500", "--seed", "1")
    store = client.store("cart-pendulum")
    store.settle()
    full = json.loads(qb("export-policy", "cart-pendulum", "--json"))
    limit = ["--max-bytes", "16KiB", "--name", "small", "--json"]
    small = json.loads(qb("export-policy", "cart-pendulum", *limit))
    assert small["tableBytes"] <= 16384 < small["fullTableBytes"] == full["tableBytes"]

    # Both in one program.
    both = load(tmp_path, "both.so", "gcc", *STRICT, "-O2", full["file"], small["file"])
    sections = run("gcc", "-c", "-O2", small["file"], "-o", "s.o") + run("nm", "-S", "s.o")
    # Compilers call these two for copies, even without a library.
    assert set(re.findall(r" U (\w+)", sections)) <= {"memcpy", "memset"}
    tables = re.findall(r"^\w+ (\w+) [rd] k\w+$", sections, re.MULTILINE)
    assert 8192 < sum(int(size, 16) for size in tables) <= small["tableBytes"]

    random = np.random.default_rng(0)
    for function in (both.cart_pendulum_act_guarded, both.small_act_guarded):
        ends = []
        for episode in range(100):
            state = random.uniform(-1, 1, 4) * [0.05, 0.05, 0.5, 0.1]
            for _ in range(400):
                force = act(function, state)[1][0]
                if episode == 0 and function is both.cart_pendulum_act_guarded:
                    assert force == store.act(state).action[0]
                state = cart_pendulum(state, force)
                assert abs(state[0]) <= math.pi / 18 and abs(state[2]) <= 1
            ends.append(abs(state[2]))
        assert np.mean(ends) < 0.1
        assert act(function, [0, 0, 0, 0])[0] == 0
        assert act(function, [0, 30, 0, 0])[0] == UNLEARNED

    version = store.act(state).version
    named = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(both, "cart_pendulum_version")))
    assert named.decode() == full["version"] == version != ""
    assert small["version"] == f"{version}/16384"


def test_the_report_shows_what_a_size_limit_costs(qb):
    qb("plant", "pendulum", "--transitions", "300", "--seed", "1")
    mild, harsh = (
        json.loads(qb("export-policy", "pendulum", "--max-bytes", size, "--json"))
        for size in ("16KiB", "3000")
    )
    assert 0 < mild["meanActionDifference"] < harsh["meanActionDifference"]
    assert harsh["return"] < mild["return"] == pytest.approx(mild["fullReturn"], rel=0.05)
    assert "max_bytes" in qb("export-policy", "pendulum", "--max-bytes", "99", check=False)


@pytest.mark.parametrize("make", [rigs.oven, rigs.dial, rigs.ladder, rigs.lattice])
def test_the_file_acts_as_the_server_does_within_its_stated_costs(make, qb, client, tmp_path):
    store = make(client)
    store.settle()
    report = json.loads(qb("export-policy", store.name, "--name", "p", "--json"))
    (tmp_path / "gauge.c").write_text(STACK_GAUGE)
    optimised = load(tmp_path, "gcc.so", "gcc", *STRICT, "-Os", "p_policy.c", "gauge.c")

    # Clang's intermediate code, with a call before each operation on floating-point numbers.
    code = run("clang-22", *STRICT, "-fPIC", "-S", "-emit-llvm", "p_policy.c", "-o", "-")
    operation = r"^  %\S+ = (f(add|sub|mul|div|neg|cmp|pext|ptrunc|pto.i)|.itofp) "
    code = re.sub(operation, r"  call void @tick()\n\g<0>", code, flags=re.MULTILINE)
    (tmp_path / "counted.ll").write_text(code + "declare void @tick()\n")
    counted = load(tmp_path, "clang.so", "clang-22", "counted.ll", "gauge.c")
    operations = ctypes.c_long.in_dll(counted, "operations")

    frozen, most = store.frozen_policy(), 0
    for state, fields in rigs.questions(frozen.spec, 200):
        reply = store.act(state, **fields)
        assert frozen.act(state, **fields).action.tolist() == reply.action
        for library in (optimised, counted):
            operations.value = 0
            notes, action = act(library.p_act_guarded, state, **fields)
            most = max(most, operations.value)
            assert action[: len(reply.action)] == reply.action
            assert notes == UNLEARNED * (reply.coverage < 0.05) + 2 * reply.outside_envelope
            kept = arguments(state, fields)
            pointers = (ctypes.c_void_p * 7)(*(ctypes.cast(x, ctypes.c_void_p) for x in kept))
            assert library.stack_of(pointers) <= report["stackBytes"]
    assert most <= report["operations"]
    assert make is rigs.oven or report["operations"] <= 5 * most  # its regulator spares the search


def test_the_file_keeps_the_past_and_survives_bad_input(qb, client, tmp_path):
    rigs.oven(client).settle()
    qb("export-policy", "oven")
    (tmp_path / "user.cc").write_text(
        '#define OVEN_DECLARATIONS_ONLY\n#include "oven_policy.c"\n'
        "static_assert(OVEN_STATES == 2 && OVEN_MEASURED == 1 && OVEN_PARAMETERS == 1);\n"
        f"static_assert(OVEN_OUTSIDE_ENVELOPE == {OUTSIDE_ENVELOPE});\n"
        f"static_assert(OVEN_BAD_INPUT == {BAD_INPUT});\n"
    )
    oven = load(tmp_path, "oven.so", "gcc", "-Werror", "oven_policy.c", "user.cc")
    state, action, applied = doubles([9, 9]), doubles([0]), 0
    oven.oven_start(doubles([0]), None, state)
    for target in (0.4, -0.3):
        for _ in range(30):
            assert oven.oven_act(state, doubles([target]), action) & BAD_INPUT == 0
            x, applied = rigs.oven_step(state[0], applied), action[0]
            oven.oven_advance(action, doubles([x]), state)
            assert list(state) == [x, applied]
        assert abs(state[0] - target) < 0.05

    guard = {"baseline": [0.25], "max_deviation": [1]}
    for bad, expected in [
        ({"state": [math.nan, 0], "parameters": [0], **guard}, 0.25),
        ({"state": [0, 0], "parameters": [0.6], **guard}, 0.25),
        ({"state": [0, 0], "parameters": [0], "baseline": [0.25]}, 0.25),
        ({"state": [0, 0]}, 42),
    ]:
        notes, action = act(oven.oven_act_guarded, **bad)
        assert notes & BAD_INPUT and action[0] == expected


def test_bounds_overrule_the_estimate_only_where_they_prove_it_worse(qb, line, line_steps):
    line.submit(*line_steps(2000))
    line.settle()
    report = json.loads(qb("export-policy", "line", "--json"))
    assert report["overruledStates"] < report["askedStates"] == 200
    frozen = line.frozen_policy()
    for x in np.linspace(-1, 1, 101):
        action = frozen.act([x]).action
        assert action.tolist() == line.act([x], "estimate").action
        assert (action.tolist() != line.act([x]).action) == line.assess([x], action).suboptimal


def test_only_an_earlier_export_is_overwritten(qb, client, line, tmp_path):
    assert "FAILED_PRECONDITION" in qb("export-policy", "line", check=False)
    rigs.ladder(client).settle()
    (tmp_path / "main.c").write_text("int main(void) { return 0; }  // the user's own work\n")
    assert "no exported policy" in qb("export-policy", "ladder", "-o", "main.c", check=False)
    assert "user's own" in (tmp_path / "main.c").read_text()
    assert "--name" in qb("export-policy", "ladder", "--name", "a b", check=False)
    for _ in range(2):
        qb("export-policy", "ladder")
    assert (tmp_path / "ladder_policy.c").read_text() == qb("export-policy", "ladder", "-o", "-")
