// Strings become text nodes here and nowhere else, so no name can become markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const byId = (id) => document.getElementById(id);

// Leaves what is unchanged alone, so that a selection or the focus outlives a refresh.
export function fill(parent, ...children) {
  const fresh = parent.cloneNode();
  fresh.append(...children.filter(Boolean));
  if (!fresh.isEqualNode(parent)) parent.replaceChildren(...fresh.childNodes);
}

export function number(value, digits = 4) {
  const size = Math.abs(value);
  const notation = size >= 1e7 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  const style = { notation, maximumSignificantDigits: digits, signDisplay: "negative" };
  return value.toLocaleString("en", style).replaceAll("-", "−").toLowerCase();
}

// Protobuf's JSON writes a large integer as a string, and leaves out a zero.
export const count = (value = 0) => Number(value).toLocaleString("en");
