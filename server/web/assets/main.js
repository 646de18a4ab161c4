// Signs in, and keeps the list and the chosen store up to date.
import { byId, fill } from "./dom.js";
import { Pictures } from "./pictures.js";
import { ask, oneAtATime, token, Unauthorised } from "./server.js";
import { statusOf, storeLink } from "./status.js";

const REFRESH_MS = 2000;
const STORES_WITHOUT_FILTER = 12;

let pictures = null;

function showOnly(id) {
  for (const panel of ["sign-in", "welcome", "store"]) byId(panel).hidden = panel !== id;
  if (id !== "store") closePictures();
}

function closePictures() {
  pictures?.close();
  pictures = null;
}

function report(error) {
  if (error.name === "AbortError") return;
  const signedOut = error instanceof Unauthorised;
  byId("trouble").textContent = error.message;
  byId("trouble").hidden = signedOut;
  if (!signedOut) return;
  showOnly("sign-in");
  fill(byId("stores"));
  byId("refused").hidden = !token.get();
  byId("sign-out").hidden = true;
  token.forget();
  byId("token").focus();
}

async function showStore(name, version) {
  const store = await ask("store", { store: name, version });
  document.title = `${name} · qbound`;
  fill(byId("status"), ...statusOf(store, version));
  showOnly("store");
  // Nothing that was drawn under another declaration or guarantee may stay.
  const subject = JSON.stringify([name, version, store.guarantee, store.spec, store.served]);
  if (pictures?.subject !== subject) closePictures();
  if (store.state !== "STATE_READY") return;
  pictures ??= new Pictures(byId("pictures"), subject, store, version, report);
  await pictures.update(store);
}

const refresh = oneAtATime(async () => {
  try {
    const stores = await ask("stores");
    const [named, version = ""] = location.hash.slice(1).split("/");
    const name = named || stores[0]?.name;
    const found = stores.filter((store) => store.name.includes(byId("filter").value.toLowerCase()));
    fill(byId("stores"), ...found.map((store) => storeLink(store, store.name === name)));
    byId("filter").hidden = stores.length <= STORES_WITHOUT_FILTER && !byId("filter").value;
    byId("sign-out").hidden = !token.get();
    if (stores.some((store) => store.name === name)) {
      if (!location.hash) history.replaceState(null, "", `#${name}`);
      await showStore(name, version === "latest" ? version : "");
    } else {
      showOnly(name ? null : "welcome");
      if (name) throw new Error(`This server has no store called ${name}.`);
    }
    byId("trouble").hidden = true;
  } catch (error) {
    report(error);
  }
});

async function keepFresh() {
  if (!document.hidden && byId("sign-in").hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A whole line of a token file will do. A header takes no other characters.
  token.set(
    byId("token")
      .value.trim()
      .split(/\s+/)
      .at(-1)
      .replace(/[^!-~]/g, "?"),
  );
  byId("token").value = "";
  refresh();
});
byId("sign-out").addEventListener("click", () => {
  token.forget();
  location.reload();
});
byId("filter").addEventListener("input", refresh);
addEventListener("hashchange", () => {
  showOnly(null);
  refresh();
});
keepFresh();
