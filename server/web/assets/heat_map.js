// A grid of colours on Chart.js's axes, with the blocks, the mesh and the data over it.
import { element, number } from "./dom.js";
import { Figure, INK, scaleOf } from "./figure.js";

// Viridis and cividis rise evenly in lightness. The third runs from blue to orange.
export const VIRIDIS = [
  "#440154",
  "#472d7b",
  "#3b528b",
  "#2c728e",
  "#21918c",
  "#28ae80",
  "#5ec962",
  "#addc30",
  "#fde725",
];
export const CIVIDIS = ["#00224e", "#434e6c", "#7d7c78", "#bcae6c", "#fee838"];
export const TWO_SIDED = ["#084c80", "#56a5d8", "#f4f2ee", "#f0a04b", "#a63d00"];

const SHADES = 256;
const MESH_LINES = 48;

// A fine mesh would hide the map, and every nth knot still shows where it is finest.
const thinned = (knots) => knots.filter((_, k) => k % Math.ceil(knots.length / MESH_LINES) === 0);

function shadesOf(stops) {
  const context = new OffscreenCanvas(SHADES, 1).getContext("2d");
  context.fillStyle = context.createLinearGradient(0, 0, SHADES, 0);
  for (const [k, stop] of stops.entries())
    context.fillStyle.addColorStop(k / (stops.length - 1), stop);
  context.fillRect(0, 0, SHADES, 1);
  return new Uint32Array(context.getImageData(0, 0, SHADES, 1).data.buffer);
}

function imageOf({ columns, rows }, values, [low, high], shades) {
  const shade = (value) =>
    shades[Math.round((SHADES - 1) * (high > low ? (value - low) / (high - low) : 0.5))];
  const pixels = new Uint8ClampedArray(Uint32Array.from(values, shade).buffer);
  const image = new OffscreenCanvas(columns, rows);
  image.getContext("2d").putImageData(new ImageData(pixels, columns), 0, 0);
  return image;
}

function stroke(context, path, colour, width) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.stroke(path);
}

// Each is light with a dark edge or the reverse, to show on any colour.
function paintOverlays(
  { ctx: context, scales, chartArea: area },
  { x, y, blocks, knots, data, marker },
) {
  const across = (value) => scales.x.getPixelForValue(value);
  const up = (value) => scales.y.getPixelForValue(value);
  const [padX, padY] = [x.values ? 0.5 : 0, y.values ? 0.5 : 0];
  const outlines = new Path2D();
  for (const [x0, x1, y0, y1] of blocks) {
    const [left, top] = [across(x0 - padX), up(y1 + padY)];
    outlines.rect(left, top, across(x1 + padX) - left, up(y0 - padY) - top);
  }
  stroke(context, outlines, "#0003", 1.2);
  stroke(context, outlines, "#fff9", 0.5);
  const mesh = new Path2D();
  for (const knot of thinned(knots[0])) mesh.rect(across(knot), area.top, 0, area.height);
  for (const knot of thinned(knots[1])) mesh.rect(area.left, up(knot), area.width, 0);
  stroke(context, mesh, "#fff3", 1);
  stroke(context, mesh, "#0005", 0.5);
  // Transitions have no parameters, so on such an axis they line the edge.
  const on = ({ index, min, max }, point) => point[index] ?? min + (max - min) / 50;
  const ring = (point, radius) => {
    const path = new Path2D();
    path.arc(across(on(x, point)), up(on(y, point)), radius, 0, 2 * Math.PI);
    return path;
  };
  const radius = data.length > 500 ? 0.8 : 1.4;
  context.fillStyle = "#fffd";
  for (const { point, near } of data) {
    context.globalAlpha = near ? 0.9 : 0.2;
    stroke(context, ring(point, radius), "#0009", 1);
    context.fill(ring(point, radius));
  }
  context.globalAlpha = 1;
  stroke(context, ring(marker, 6), "#fff", 4.5);
  stroke(context, ring(marker, 6), INK, 2);
}

export class HeatMap {
  // `onPick` gets the two coordinates of a click.
  constructor(parent, title, stops, onPick) {
    this.shades = shadesOf(stops);
    const plugin = { id: "heat", beforeDatasetsDraw: (chart) => this.paint(chart) };
    this.figure = new Figure(parent, title, { options: { events: [] }, plugins: [plugin] });
    this.ends = [element("small"), element("small")];
    const bar = element("span");
    bar.style.background = `linear-gradient(to right, ${stops})`;
    this.figure.element.append(
      element("div", { className: "key" }, this.ends[0], bar, this.ends[1]),
    );
    const { canvas } = this.figure.chart;
    canvas.addEventListener(
      "click",
      (event) => this.under(event) && onPick(this.under(event).place),
    );
    for (const type of ["pointermove", "pointerleave"]) {
      canvas.addEventListener(type, ({ offsetX, offsetY }) => {
        this.pointer = type === "pointermove" ? { offsetX, offsetY } : null;
        this.annotate();
      });
    }
  }

  // `values` lie on the grid of `scene`, row by row from the bottom.
  draw(scene, note, values, range = [Math.min(...values), Math.max(...values)]) {
    Object.assign(this, { scene, note, values, image: imageOf(scene, values, range, this.shades) });
    const negligible = 1e-6 * (range[1] - range[0]);
    for (const [k, end] of this.ends.entries()) {
      end.textContent = number(Math.abs(range[k]) < negligible ? 0 : range[k]);
    }
    this.figure.draw("", scaleOf(scene.x), scaleOf(scene.y));
    this.annotate();
  }

  annotate() {
    this.figure.note.textContent = (this.pointer && this.under(this.pointer)?.text) ?? this.note;
  }

  paint(chart) {
    if (!this.scene) return;
    const { ctx: context, chartArea: area } = chart;
    Chart.helpers.clipArea(context, area);
    context.save();
    context.imageSmoothingEnabled = false;
    context.scale(1, -1);
    context.drawImage(this.image, area.left, -area.bottom, area.width, area.height);
    context.restore();
    paintOverlays(chart, this.scene);
    Chart.helpers.unclipArea(context);
  }

  // The coordinates and the value at a pointer, if it is over the grid.
  under({ offsetX, offsetY }) {
    if (!this.scene) return null;
    const { chartArea: area, scales } = this.figure.chart;
    const { x, y, columns, rows } = this.scene;
    const column = Math.floor((columns * (offsetX - area.left)) / area.width);
    const row = Math.floor((rows * (area.bottom - offsetY)) / area.height);
    if (column < 0 || column >= columns || row < 0 || row >= rows) return null;
    const place = [
      x.nearest(scales.x.getValueForPixel(offsetX)),
      y.nearest(scales.y.getValueForPixel(offsetY)),
    ];
    const value = number(this.values[row * columns + column]);
    return { place, text: `${value} near ${x.phrase(place[0])}, ${y.phrase(place[1])}` };
  }
}
