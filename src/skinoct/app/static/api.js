// Requests to the server. A failure is thrown as an Error whose message can be shown.

const token = new URLSearchParams(location.search).get("token");
let study = "";

/** @param {string} id The study that all later requests are about. */
export const useStudy = (id) => (study = id);

export class Refusal extends Error {
  status = 0;
}

/** @param {string} path @param {RequestInit} options */
export async function request(path, options = {}) {
  let reply;
  try {
    reply = await fetch(`/api/${path}`, { ...options, headers: { "x-token": token, "x-study": study, ...options.headers } });
  } catch {
    throw new Refusal("skinoct did not answer");
  }
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: "the server failed; its window says why" }));
  throw Object.assign(new Refusal(error), { status: reply.status });
}

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/** @param {string} path @param {object} body */
export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, options)).json();
}

/** @param {string} path @param {string} name @param {File} file */
export const put = (path, name, file) => request(`${path}?${new URLSearchParams({ name })}`, { method: "PUT", body: file });

/**
 * For a link or a frame, which cannot send headers.
 * @param {string} path
 */
export const address = (path) => `/api/${path}?${new URLSearchParams({ token, study })}`;

/** @param {string} code @param {number} frame @param {string} view @returns {Promise<import("./types.js").Picture>} */
export async function picture(code, frame, view) {
  const reply = await request(`scans/${code}/frames/${frame}/${view}`);
  const legend = decodeURIComponent(reply.headers.get("x-legend"));
  return { view, legend, values: new Uint8Array(await reply.arrayBuffer()) };
}
