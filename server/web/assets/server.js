// The token travels in a header and never in a cookie, so no other site can make a browser send it.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (text) => sessionStorage.setItem("token", text),
  forget: () => sessionStorage.removeItem("token"),
};

export class Unauthorised extends Error {}

export async function ask(subject, query = {}, signal = null) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const url = `page/${subject}?${new URLSearchParams(query)}`;
  const reply = await fetch(url, { headers, signal }).catch((error) => {
    throw signal?.aborted
      ? error
      : new Error("The server does not answer. What is shown may be out of date.");
  });
  if (reply.status === 401) throw new Unauthorised();
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

// Calls that come while `work` is under way make it run once more, and no more than that.
export function oneAtATime(work) {
  let running = null;
  let again = false;
  const run = async () => {
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = null;
    }
  };
  return () => {
    again = true;
    running ??= run();
    return running;
  };
}
