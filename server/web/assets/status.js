// What a store's status says, in words.
import { count, element, number } from "./dom.js";

// A sign and a word, so that nothing rests on colour.
function badge(store) {
  const [kind, text] = {
    STATE_LOADING: ["loading", "… loading"],
    STATE_DAMAGED: ["damaged", "✕ damaged"],
    GUARANTEE_CERTIFIED: ["certified", "✓ certified"],
    GUARANTEE_REFUTED: ["refuted", "✕ refuted"],
    GUARANTEE_NONE: ["none", "○ no guarantee"],
  }[store.guarantee ?? store.state];
  return element("span", { className: `badge ${kind}` }, text);
}

export function storeLink(store, chosen) {
  const troubled = store.problems ? " · ⚠" : "";
  const detail = element("small", {}, badge(store), ` · ${count(store.transitions)}${troubled}`);
  const link = { href: `#${store.name}`, ariaCurrent: chosen };
  return element("li", {}, element("a", link, element("b", {}, store.name), detail));
}

function meaning({ guarantee, spec }) {
  return {
    GUARANTEE_CERTIFIED: `The bounds hold, given the declared ${spec?.plantSlopes ? "plant" : "value"} slopes.`,
    GUARANTEE_REFUTED: "There are no bounds. Actions come from the estimate.",
    GUARANTEE_NONE: "Actions come from the estimate. Bounds need declared slopes.",
  }[guarantee];
}

function figures(store) {
  const lag = Number(store.transitions ?? 0) - Number(store.learned ?? 0);
  const mebibytes = (bytes) => number(Number(bytes) / 2 ** 20, 2);
  const shown = [
    ["Transitions", store.transitions ?? 0, count],
    ["Still to learn", lag || undefined, count],
    ["Excluded", store.excluded, count],
    ["Mean width", store.averageWidth, (width) => number(width, 3)],
    ["Prediction error", store.predictionError, (share) => `${number(100 * share, 2)}%`],
    ["Discount", store.spec.discount, (discount) => number(discount, 6)],
    ["Period", store.spec.period, (seconds) => `${number(seconds)} s`],
    ["Blocks", store.blocks, count],
    ["Mesh vertices", store.vertices, count],
    [
      "Memory",
      store.memoryBytes,
      (bytes) => `${mebibytes(bytes)} MiB${store.atBudget ? ", at its budget" : ""}`,
    ],
    ["Reward", store.spec.reward, String],
  ].filter(([, value]) => value !== undefined);
  const figure = ([name, value, format]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, format(value)));
  return element("dl", {}, ...shown.map(figure));
}

// The fields of a spec that `after` changes, each as its path and its two values.
function changes(before, after, path = "") {
  if (typeof after !== "object")
    return before === after ? [] : [[path.slice(1), before ?? 0, after]];
  const snake = (key) => key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  const step = (key) => (Array.isArray(after) ? `[${key}]` : `.${snake(key)}`);
  return Object.keys(after).flatMap((key) => changes(before?.[key], after[key], path + step(key)));
}

function remedy(spec, proposal, kind) {
  if (!proposal) return [];
  const cell = (tag) => (value) =>
    element(tag, {}, typeof value === "number" ? number(value) : String(value));
  const rows = changes(spec, proposal).map((change) =>
    element("tr", {}, ...change.map(cell("td"))),
  );
  const head = element("tr", {}, ...["Field", "Declared", "The data need"].map(cell("th")));
  return [
    element("h3", {}, `The smallest change of ${kind} that explains it`),
    element("table", {}, head, ...rows),
  ];
}

function refutation({ name, spec, refutation: { reason, positions = [], withSlopes, withNoise } }) {
  const latest = Math.max(...positions);
  const glitch = [
    element(
      "p",
      {},
      `The transitions that conflict are at ${positions.join(", ")}. To see one, and drop a glitch:`,
    ),
    element(
      "pre",
      {},
      `qbound log ${name} --positions ${latest}\nqbound exclude ${name} --positions ${latest}`,
    ),
  ];
  return element(
    "section",
    { id: "refutation", className: "alarm" },
    element("h2", {}, "Why it is refuted"),
    element("p", {}, reason),
    ...remedy(spec, withSlopes, "slopes"),
    ...remedy(spec, withNoise, "noise"),
    element("h3", {}, "What to do"),
    element(
      "p",
      {},
      "Do not adopt a smallest change: its bounds would be narrow and probably false. Declare what you know of " +
        "the plant, with room to spare, by qbound update. For a proposal from the whole log, with a margin:",
    ),
    element("pre", {}, `qbound suggest-slopes ${name}`),
    ...(positions.length > 0 ? glitch : []),
  );
}

function pinNotice({ name, liveVersion, latestVersion }, version) {
  if (!liveVersion || liveVersion === latestVersion) return null;
  const [shown, other, href] = version
    ? ["the latest version", "the pinned one", `#${name}`]
    : ["it", "the latest version", `#${name}/latest`];
  const words = `Plants get the pinned version ${liveVersion}. The maps show ${shown}. `;
  return element("p", { id: "pin" }, words, element("a", { href }, `Show ${other}`));
}

export function statusOf(store, version) {
  return [
    element(
      "header",
      {},
      element("h1", {}, store.name),
      badge(store),
      element("small", {}, meaning(store)),
    ),
    store.state === "STATE_READY" && figures(store),
    pinNotice(store, version),
    ...(store.problems ?? []).map((problem) =>
      element("p", { className: "alarm" }, `⚠ ${problem}`),
    ),
    store.refutation && refutation(store),
  ];
}
