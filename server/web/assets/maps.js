// The heat maps of one plane, and the band over actions at its marked state.
import { Controls } from "./controls.js";
import { element, number } from "./dom.js";
import { BLUE, Figure, INK, line, ORANGE, scale, scaleOf } from "./figure.js";
import { CIVIDIS, HeatMap, TWO_SIDED, VIRIDIS } from "./heat_map.js";
import { oneAtATime } from "./server.js";

const CELLS = 64;
const CELLS_WHILE_DRAGGING = 16;
const NEAR = 0.1; // of an axis's range: data that lie further from the plane are faint

export class Maps {
  constructor(parent, axes, certified, ask, report) {
    Object.assign(this, {
      ask,
      cells: CELLS,
      actions: axes.filter((axis) => axis.role === "action"),
    });
    this.refreshSlice = oneAtATime(() => this.fetchSlice());
    this.refreshBand = oneAtATime(() => this.fetchBand());
    parent.append(element("h2", {}, "Values and policy"));
    this.controls = new Controls(parent, axes, certified, (change) =>
      this.follow(change).catch(report),
    );
    this.waiting = element("p", { hidden: true }, "Nothing is learned yet.");
    const grid = element("div", { id: "maps", className: "maps" });
    const row = element("div", { id: "bands", className: "row" });
    parent.append(this.waiting, grid, row);
    const map = (title, stops) =>
      new HeatMap(grid, title, stops, (place) => this.controls.pick(place));
    this.lower = certified && map("Lower bound", VIRIDIS);
    this.upper = certified && map("Upper bound", VIRIDIS);
    this.width = certified && map("Width", CIVIDIS);
    this.estimate = map("Estimate", VIRIDIS);
    this.policies = this.actions.map((axis) => map(`Policy: ${axis.label}`, TWO_SIDED));
    this.coverage = map("Coverage", CIVIDIS);
    this.bands = this.actions.map(
      (axis) => new Figure(row, `Value of ${axis.name} at the marked state`),
    );
  }

  async update(sample) {
    this.controls.fit(sample);
    await this.refreshSlice();
    await this.refreshBand();
  }

  async follow(change) {
    this.cells = change === "drag" ? CELLS_WHILE_DRAGGING : CELLS;
    if (change === "plane" || change === "drag") await this.refreshSlice();
    else this.drawSlice();
    if (change !== "overlay") await this.refreshBand();
  }

  async fetchSlice() {
    const { plane, at, withAction } = this.controls;
    const query = {
      axes: plane.map((axis) => axis.index),
      window: plane.flatMap((axis) => axis.window),
    };
    // The controls may move while the server works, and the picture must keep its own axes.
    const [x, y] = plane.map((axis) => Object.assign(Object.create(axis), axis));
    this.slice = {
      ...(await this.ask("slice", { ...query, at, cells: this.cells })),
      x,
      y,
      withAction,
    };
    this.drawSlice();
  }

  drawSlice() {
    if (!this.slice) return;
    const { slice, controls } = this;
    const { at, boxes, others, sample } = controls;
    const near = (point) =>
      others.every(
        ({ index, min, max }) => !(Math.abs(point[index] - at[index]) > NEAR * (max - min)),
      );
    const data = sample.map((point) => ({ point, near: near(point) }));
    const scene = {
      ...slice,
      marker: at,
      blocks: boxes.blocks.checked ? slice.blocks : [],
      knots: boxes.mesh.checked ? slice.knots : [[], []],
      data: boxes.data.checked ? data : [],
    };
    const draw = (map, note, values, range) => {
      if (map) map.figure.element.hidden = !values;
      if (map && values)
        map.draw(map === this.coverage ? { ...scene, data } : scene, note, values, range);
    };
    const value = slice.withAction
      ? "Q*, the action's optimal value"
      : "V*, the state's optimal value";
    const { lower, upper } = slice;
    const shared = lower && [Math.min(...lower), Math.max(...upper)];
    draw(this.lower, `On ${value}.`, lower, shared);
    draw(this.upper, `On ${value}.`, upper, shared);
    const widths = upper?.map((high, k) => high - lower[k]);
    draw(this.width, "Upper − lower.", widths);
    draw(this.estimate, `Of ${value}.`, slice.estimate);
    for (const [a, { values, min, max }] of this.actions.entries()) {
      const range = values ? [values[0], values.at(-1)] : [min, max];
      draw(this.policies[a], "The action that the server answers.", slice.policy?.[a], range);
    }
    draw(this.coverage, "1 amid the data (dots), 0 far from them.", slice.coverage, [0, 1]);
    this.waiting.hidden = Boolean(slice.policy);
  }

  async fetchBand() {
    const at = [...this.controls.at];
    const band = await this.ask("band", { at });
    const given = this.controls.axes.filter((axis) => axis.role !== "action");
    const state = given.map((axis) => axis.phrase(at[axis.index])).join(", ");
    const loss =
      band.regretBound === undefined
        ? ""
        : `, which loses at most ${number(roundedUp(band.regretBound))}`;
    for (const [a, axis] of this.actions.entries()) {
      const along = band.axes[a];
      this.bands[a].element.hidden = !along;
      if (!along) continue;
      const note = `At ${state} the policy takes ${axis.phrase(along.chosen)}${loss}. Click a map for another state.`;
      this.bands[a].draw(note, scaleOf(axis), scale("Q*"), bandLines(axis, along));
    }
  }
}

// To four digits, so that it is still a bound.
function roundedUp(bound) {
  const unit = 10 ** (Math.floor(Math.log10(bound)) - 3);
  return bound > 0 ? unit * Math.ceil(bound / unit) : 0;
}

function bandLines(axis, { at, lower, upper, estimate, chosen }) {
  const points = (values) => values.map((value, k) => [at[k], value]);
  const apart = axis.values ? { showLine: false, pointRadius: 6 } : {};
  const shaded = { fill: !axis.values && "+1", backgroundColor: `${BLUE}22` };
  const beside = at.findIndex((action) => action >= chosen);
  const ring = { pointRadius: 9, backgroundColor: "transparent", clip: false, showLine: false };
  return [
    upper &&
      line("upper", points(upper), BLUE, {
        ...apart,
        ...shaded,
        pointStyle: "triangle",
        rotation: 180,
      }),
    lower && line("lower", points(lower), BLUE, { ...apart, pointStyle: "triangle" }),
    estimate &&
      line("estimate", points(estimate), ORANGE, {
        ...apart,
        borderDash: axis.values ? [] : [6, 3],
      }),
    line("chosen", [[chosen, (estimate ?? lower).at(beside)]], INK, ring),
  ].filter(Boolean);
}
