// Who is signed in, and the totals that every view shows around itself.
import { get, whoAmI } from "./api.js";
import { frameChanged } from "./signals.js";

const ROLES = ["viewer", "operator", "approver", "admin"];

export const session = { person: null, overview: null };
let clockOffset = 0;

/** The gateway's time, since a laptop's clock may be wrong. */
export const now = () => Date.now() + clockOffset;

export async function refreshSession() {
  [session.person, session.overview] = await Promise.all([whoAmI(), get("/overview", { hours: 1 })]);
  clockOffset = Date.parse(session.overview.now) - Date.now();
  frameChanged.send();
}

/** Why the person may not do what takes `role`, or null. The gateway checks again. */
export function lacks(role) {
  const held = session.person.role;
  return ROLES.indexOf(held) < ROLES.indexOf(role) ? `This takes the role ${role}; yours is ${held}.` : null;
}
