// Requests to the server. A failure is thrown as an Error whose message can be shown.

const token = new URLSearchParams(location.search).get("token");

export async function request(path, options = {}) {
  let reply;
  try {
    reply = await fetch(`/api/${path}`, { ...options, headers: { "x-token": token, ...options.headers } });
  } catch {
    throw new Error("skinoct is not running. Start it again, and open the address that it prints");
  }
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: "the server failed; its window says why" }));
  throw Object.assign(new Error(error), { status: reply.status });
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, options)).json();
}

export async function picture(code, frame, view) {
  const reply = await request(`scans/${code}/frames/${frame}/${view}`);
  const legend = decodeURIComponent(reply.headers.get("x-legend"));
  return { view, legend, values: new Uint8Array(await reply.arrayBuffer()) };
}
