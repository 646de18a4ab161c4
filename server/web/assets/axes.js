import { number } from "./dom.js";

// One axis of a spec. Like the server, it addresses a discrete value by its index.
class Axis {
  constructor(declared, role, place, index) {
    Object.assign(this, { declared, role, place, index });
    this.name = declared.name || `${role} ${place}`;
    this.label = declared.unit ? `${this.name} (${declared.unit})` : this.name;
    this.values = declared.values?.toSorted((a, b) => a - b);
    this.fit([], false);
  }

  // Takes its ends from the sample where none are declared, or if told to zoom.
  fit(sample, zoom) {
    const seen = sample.map((point) => point[this.index]).filter(Number.isFinite);
    seen.sort((a, b) => a - b);
    const { min, max } =
      zoom && this.role === "state" && seen[0] < seen.at(-1) ? {} : this.declared;
    this.min = this.values ? 0 : (min ?? seen[0] ?? (max ?? 1) - 2);
    this.max = this.values ? this.values.length - 1 : (max ?? seen.at(-1) ?? this.min + 2);
    if (!this.values && this.min >= this.max) [this.min, this.max] = [this.max - 1, this.min + 1];
    this.typical = this.nearest(seen[seen.length >> 1] ?? (this.min + this.max) / 2);
  }

  // What a picture spans: each discrete value gets a whole cell.
  get window() {
    return this.values ? [-0.5, this.max + 0.5] : [this.min, this.max];
  }

  nearest(coordinate) {
    return Math.min(
      this.max,
      Math.max(this.min, this.values ? Math.round(coordinate) : coordinate),
    );
  }

  text(coordinate) {
    return number(this.values ? this.values[this.nearest(coordinate)] : coordinate);
  }

  // With the name and the unit.
  phrase(coordinate) {
    return `${this.name} = ${this.text(coordinate)} ${this.declared.unit ?? ""}`.trim();
  }
}

// In the order of the server's points.
export function axesOf(spec) {
  const roles = { state: spec.state, action: spec.action, parameter: spec.parameters ?? [] };
  return Object.entries(roles)
    .flatMap(([role, axes]) => axes.map((declared, place) => [declared, role, place]))
    .map((parts, index) => new Axis(...parts, index));
}
