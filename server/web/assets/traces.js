// The model against held-out stretches of the log.
import { count, element, fill, number } from "./dom.js";
import { BLUE, Figure, INK, line, ORANGE, scale } from "./figure.js";

export class Traces {
  constructor(parent, axes, timed) {
    this.time = timed ? "time (s)" : "steps";
    // Past values repeat another axis.
    this.axes = axes.filter((axis) => axis.role === "state" && !axis.declared.previous);
    this.select = element("select", { onchange: () => this.draw() });
    this.choice = element(
      "p",
      { hidden: true },
      element("label", {}, "Held-out stretch", this.select),
    );
    this.remarks = element("div");
    this.row = element("div", { id: "traces", className: "row", hidden: true });
    parent.append(
      element("h2", {}, "Predicted against measured"),
      this.remarks,
      this.choice,
      this.row,
    );
    this.figures = this.axes.map((axis) => new Figure(this.row, axis.label));
  }

  update({ traces = [], fits = [], warnings = [] }) {
    Object.assign(this, { traces, fits });
    const chosen = Math.max(0, Math.min(this.select.selectedIndex, traces.length - 1));
    fill(
      this.select,
      ...traces.map((trace) =>
        element("option", {}, `from transition ${count(trace.firstPosition)}`),
      ),
    );
    this.select.selectedIndex = chosen;
    this.row.hidden = this.choice.hidden = traces.length === 0;
    const lack =
      this.row.hidden && element("p", {}, "The log has no run of consecutive steps to hold out.");
    fill(this.remarks, ...warnings.map((warning) => element("p", {}, `⚠ ${warning}`)), lack);
    if (traces.length > 0) this.draw();
  }

  draw() {
    const { samples } = this.traces[this.select.selectedIndex];
    for (const [k, { index, label }] of this.axes.entries()) {
      const points = (kind) => samples.map((sample) => [sample.time ?? 0, sample[kind][index]]);
      const { error = 0, noChangeError = 0 } =
        this.fits.find((fit) => (fit.axis ?? 0) === index) ?? {};
      const note = `A step's RMS error is ${number(error, 2)}; that of expecting no change, ${number(noChangeError, 2)}.`;
      this.figures[k].draw(note, scale(this.time, { bounds: "data" }), scale(label), [
        line("one step ahead", points("predicted"), BLUE, { showLine: false, pointRadius: 2 }),
        line("from the start", points("simulated"), ORANGE, { borderDash: [6, 3], pointRadius: 0 }),
        line("measured", points("measured"), INK, { borderWidth: 1.5, pointRadius: 0 }),
      ]);
    }
  }
}
