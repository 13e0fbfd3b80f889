// The gateway's REST API.
import { asSentence } from "./format.js";
import { withQuery } from "./links.js";

export const API = "/api/v1";
const PATIENCE_MS = 30_000;
let csrfToken = null;

/** `status` is 0 when no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(asSentence(message));
    this.status = status;
  }
}

async function request(url, options, patience = PATIENCE_MS) {
  let response, text;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(patience) });
    text = await response.text();
  } catch {
    const doubt = options.method === "POST" ? ", so this may or may not have happened" : "";
    throw new ApiError(0, `the gateway did not answer${doubt}`);
  }
  if (response.status === 401) location.assign(withQuery("/auth/sign-in", { next: location.pathname + location.search }));
  // A proxy's own error page is not JSON.
  const body = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : null;
  if (!response.ok) throw new ApiError(response.status, body?.error ?? `the gateway answered with status ${response.status}`);
  return body;
}

export const get = (path, query) => request(withQuery(API + path, query), {});

const sending = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json", "X-CSRF-Token": csrfToken ?? "" },
  body: JSON.stringify(body),
});

export const post = (path, body = {}, patience) => request(API + path, sending(body), patience);

export async function whoAmI() {
  const identity = await get("/me");
  csrfToken = identity.csrf_token;
  return identity;
}

export async function signOut() {
  await request("/auth/sign-out", sending({}));
  location.assign("/auth/sign-in");
}
