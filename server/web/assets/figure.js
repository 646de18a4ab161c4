// A titled Chart.js plot, in the page's style.
import { element, number } from "./dom.js";

// Of Okabe and Ito's palette, which stays distinct under colour blindness.
export const BLUE = "#0072b2";
export const ORANGE = "#d55e00";
export const INK = "#1c2733";

Object.assign(Chart.defaults, {
  animation: false,
  maintainAspectRatio: false,
  color: "#566474",
  locale: "en",
});
Chart.defaults.font.family = "system-ui, sans-serif";

export function scale(title, more = {}) {
  return {
    type: "linear",
    title: { display: true, text: title, padding: 0 },
    grid: { color: "#edf0f4" },
    ticks: {
      maxTicksLimit: 7,
      maxRotation: 0,
      includeBounds: false,
      callback: (value) => number(value, 7),
    },
    ...more,
  };
}

export function scaleOf(axis) {
  const [min, max] = axis.window;
  const made = scale(axis.label, { min, max });
  if (axis.values)
    Object.assign(made.ticks, { precision: 0, callback: (index) => axis.text(index) });
  return made;
}

export function line(label, points, colour, more = {}) {
  const data = points.map(([x, y]) => ({ x, y }));
  const pointRadius = points.length > 40 ? 0 : 2.5;
  const style = { borderColor: colour, backgroundColor: colour, borderWidth: 2, pointRadius };
  return { label, data, showLine: true, ...style, ...more };
}

// Each entry has the shape of its line or its points, so that nothing rests on colour.
function legendOf({ data }) {
  return data.datasets.map((dataset, datasetIndex) => ({
    datasetIndex,
    text: dataset.label,
    pointStyle: dataset.showLine ? "line" : dataset.pointStyle,
    rotation: dataset.rotation,
    lineDash: dataset.borderDash?.map((length) => length / 2),
    lineWidth: 2,
    strokeStyle: dataset.borderColor,
    fillStyle: dataset.backgroundColor,
  }));
}

export class Figure {
  constructor(parent, title, { options = {}, plugins = [] } = {}) {
    this.title = element("h3", {}, title);
    this.note = element("small");
    const canvas = element("canvas", { role: "img", ariaLabel: title });
    const caption = element("figcaption", {}, this.title, this.note);
    this.element = element("figure", {}, caption, element("div", { className: "plot" }, canvas));
    parent.append(this.element);
    const labels = { usePointStyle: true, boxHeight: 8, generateLabels: legendOf };
    const legend = { display: false, align: "end", onClick: null, labels };
    const label = ({ dataset, parsed }) => `${dataset.label}: ${number(parsed.y)}`;
    const interaction = { mode: "nearest", axis: "x", intersect: false };
    this.chart = new Chart(canvas, {
      type: "scatter",
      options: { interaction, plugins: { legend, tooltip: { callbacks: { label } } }, ...options },
      plugins,
    });
  }

  draw(note, x, y, datasets = []) {
    this.note.textContent = note;
    this.chart.options.scales = { x, y };
    this.chart.options.plugins.legend.display = datasets.length > 1;
    this.chart.data.datasets = datasets;
    this.chart.update();
  }
}
