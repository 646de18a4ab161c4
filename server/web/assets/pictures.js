// All pictures of one store under one declaration.
import { axesOf } from "./axes.js";
import { Maps } from "./maps.js";
import { Progress } from "./progress.js";
import { ask } from "./server.js";
import { Traces } from "./traces.js";

export class Pictures {
  constructor(parent, subject, store, version, report) {
    Object.assign(this, { parent, subject, closing: new AbortController() });
    this.ask = (about, query) =>
      ask(about, { store: store.name, version, ...query }, this.closing.signal);
    const certified = ({ guarantee }) => guarantee === "GUARANTEE_CERTIFIED";
    const served = store.served ?? store;
    this.progress = new Progress(parent, certified(store));
    this.maps = new Maps(parent, axesOf(served.spec), certified(served), this.ask, report);
    this.traces = new Traces(parent, axesOf(store.spec), "period" in store.spec);
  }

  // A store at rest costs the server no drawing.
  async update(store) {
    const status = JSON.stringify(store);
    if (status !== this.drawn) {
      const log = await this.ask("log");
      this.progress.draw(store, log);
      await this.maps.update(log.sample);
      this.drawn = log.complete && status;
    }
    if (status !== this.traced) {
      const diagnosis = await this.ask("traces");
      this.traces.update(diagnosis);
      this.traced = diagnosis.complete && status;
    }
    this.parent.ariaBusy = !this.drawn;
  }

  close() {
    this.closing.abort();
    for (const canvas of this.parent.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
    this.parent.replaceChildren();
    this.parent.ariaBusy = true;
  }
}
