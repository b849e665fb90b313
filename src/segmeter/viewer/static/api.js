// Calls to the server. A refusal becomes an Error with the server's sentence and its status.

const token = new URLSearchParams(location.search).get("token") ?? "";

async function call(path, options = {}) {
  let response;
  try {
    response = await fetch(`/api/${path}`, { ...options, headers: { "x-token": token } });
  } catch {
    throw new Error("The viewer's server has stopped. Every edit shown as saved is on disk.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: "The server could not do that." }));
  throw Object.assign(new Error(error), { status: response.status });
}

const posted = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });

export const get = async (path) => (await call(path)).json();
export const getBytes = async (path) => (await call(path)).arrayBuffer();
export const post = async (path, body) => (await posted(path, body)).json();

export async function download(path, body, name) {
  const href = URL.createObjectURL(await (await posted(path, body)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function upload(files) {
  const drop = crypto.randomUUID().replaceAll("-", "");
  for (const file of files) {
    await call(`upload?${new URLSearchParams({ drop, name: file.name })}`, { method: "PUT", body: file });
  }
  return (await post("uploaded", { drop })).keys;
}
