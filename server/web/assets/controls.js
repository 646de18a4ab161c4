// Which plane the maps show, where it cuts the other axes, and what is drawn over it.
import { element } from "./dom.js";

const SLIDER_STEPS = 200;

export class Controls {
  // `onChange` is told "plane", "drag", "marker" or "overlay".
  constructor(parent, axes, certified, onChange) {
    Object.assign(this, { axes, onChange, sample: [], moved: new Set() });
    this.at = axes.map((axis) => axis.typical);
    this.selects = ["across", "up"].map((id, k) => this.select(id, k));
    this.sliders = axes.map((axis) => this.slider(axis));
    const label = (...children) => element("label", {}, ...children);
    const box = (id, change) =>
      element("input", { id, type: "checkbox", onchange: () => this.changed(change) });
    this.boxes = {
      data: box("data", "overlay"),
      blocks: box("blocks", "overlay"),
      mesh: box("mesh", "overlay"),
      zoom: box("zoom", "plane"),
    };
    const choices = element(
      "div",
      { className: "choices" },
      label("Across", this.selects[0]),
      label("Up", this.selects[1]),
      label(this.boxes.data, "Data"),
      certified && label(this.boxes.blocks, "Blocks"),
      label(this.boxes.mesh, "Mesh"),
      label(this.boxes.zoom, "Zoom to the data"),
    );
    const sliders = element(
      "div",
      { className: "sliders" },
      ...this.sliders.map((slider) => slider.label),
    );
    parent.append(element("div", { className: "card" }, choices, sliders));
  }

  get plane() {
    return this.selects.map((select) => this.axes[select.selectedIndex]);
  }

  // Whether the maps are of Q*, and not of V*.
  get withAction() {
    return this.plane.some((axis) => axis.role === "action");
  }

  // The axes that the plane cuts.
  get others() {
    return this.axes.filter(
      (axis) => !this.plane.includes(axis) && (axis.role !== "action" || this.withAction),
    );
  }

  select(id, k) {
    const select = element(
      "select",
      { id },
      ...this.axes.map((axis) => element("option", {}, axis.label)),
    );
    select.selectedIndex = k;
    select.onchange = () => {
      const other = this.selects[1 - k];
      if (other.selectedIndex === select.selectedIndex) other.selectedIndex = this.chosen[k];
      this.changed("plane");
    };
    return select;
  }

  slider(axis) {
    const input = element("input", { type: "range", name: axis.name });
    const output = element("output");
    const move = (change) => () => {
      this.move(axis, input.valueAsNumber);
      this.changed(this.plane.includes(axis) ? "marker" : change);
    };
    Object.assign(input, { oninput: move("drag"), onchange: move("plane") });
    return { input, output, label: element("label", {}, axis.label, input, output) };
  }

  move(axis, coordinate) {
    this.at[axis.index] = coordinate;
    this.moved.add(axis);
  }

  pick(place) {
    for (const [k, axis] of this.plane.entries()) this.move(axis, place[k]);
    this.changed("marker");
  }

  changed(change) {
    this.fit(this.sample);
    this.onChange(change);
  }

  // Until it is moved, each slider stays where the data are.
  fit(sample) {
    this.sample = sample;
    this.chosen = this.plane.map((axis) => axis.index);
    for (const [i, axis] of this.axes.entries()) {
      axis.fit(sample, this.boxes.zoom.checked);
      this.at[i] = this.moved.has(axis) ? axis.nearest(this.at[i]) : axis.typical;
      const { input, output, label } = this.sliders[i];
      const step = axis.values ? 1 : (axis.max - axis.min) / SLIDER_STEPS;
      Object.assign(input, { min: axis.min, max: axis.max, step, value: this.at[i] });
      output.value = input.ariaValueText = axis.text(this.at[i]);
      label.hidden = axis.role === "action" && !this.others.includes(axis);
    }
  }
}
