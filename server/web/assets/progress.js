// Width and return against transitions.
import { count, element } from "./dom.js";
import { BLUE, Figure, line, ORANGE, scale } from "./figure.js";

const FEWEST_EPISODES = 2;

export class Progress {
  constructor(parent, certified) {
    const row = element("div", { id: "progress", className: "row" });
    parent.append(element("h2", {}, "Learning"), row);
    this.width = certified && new Figure(row, "Width of the bounds");
    this.returns = new Figure(row, "Episode return");
  }

  draw(store, log) {
    const transitions = () => scale("transitions", { min: 0, bounds: "data" });
    if (this.width) {
      const width = line("width", store.widths, BLUE);
      const note = "Mean of upper − lower, sampled over the box.";
      this.width.draw(note, transitions(), scale("width", { min: 0 }), [width]);
    }
    const episodic = log.returns.length >= FEWEST_EPISODES;
    const [title, unit, points, meaning] = episodic
      ? [
          "Episode return",
          "return",
          log.returns,
          "Sum of an episode's rewards, exploration included.",
        ]
      : [
          "Reward",
          "reward a step",
          log.rewards,
          "The log has too few whole episodes for their returns.",
        ];
    const note = log.complete ? meaning : `Reading the log: ${count(log.read)} transitions so far.`;
    this.returns.title.textContent = title;
    this.returns.draw(note, transitions(), scale(unit), [line(unit, points, ORANGE)]);
  }
}
