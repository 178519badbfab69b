// The presenter's line to their room. The room's key and its record live in this browser's storage.

const ROOM = "floatviz/1/room";
const STEERER = "floatviz/1/room-steerer"; // the one tab that the phones follow
const PAUSE_MS = 500;
const TAB = String(Math.random());

/** What the server last said, and of which cue; `trouble` is why it says nothing. */
export const news = { cue: null, rounds: [], phones: null, warning: null, trouble: null };
export const changes = new EventTarget();

const unstored = new Map(); // entries that the browser refused to keep
let wishes = {}; // what the presenter has asked for, until the server has done it
let onSent = null;
let timer = null;
let isTalking = false;
let isDue = false;

function recall(key) {
  try {
    return unstored.has(key) ? unstored.get(key) : JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function keep(key, entry) {
  try {
    localStorage.setItem(key, JSON.stringify(entry));
    unstored.delete(key);
  } catch {
    unstored.set(key, entry);
  }
}

/** The last room that this browser opened. It is parsed only when it changes. */
export let room = recall(ROOM);

function keepRoom(entry) {
  keep(ROOM, (room = entry));
}

export const isOpen = () => Boolean(room?.key) && !room.hasEnded;
export const isSteering = () => isOpen() && recall(STEERER) === TAB;
export const isKept = () => !unstored.has(ROOM);
export const cueOnPage = () => document.querySelector("[data-cue]")?.dataset.cue ?? null;

export async function request(method, path, contents, key = "") {
  try {
    const response = await fetch(new URL(`rooms/${path}`, location), {
      method,
      headers: { "Content-Type": "application/json", "Floatviz-Key": key },
      body: JSON.stringify(contents),
      signal: AbortSignal.timeout(15_000),
    });
    const isFile = response.headers.get("Content-Type").startsWith("text/csv");
    return { status: response.status, ...(isFile ? { file: await response.blob() } : await response.json()) };
  } catch {
    return { status: 0, message: "The server is not answering." };
  }
}

/** Resolves to the reason, if no room could be opened. */
export async function open() {
  const { key, code, ticket, message } = await request("POST", "key", {});
  if (!key) return message;
  const opened = await request("PUT", `${code}/record`, {}, key);
  if (opened.status !== 200) return opened.message;
  wishes = {};
  keepRoom({ key, code, ticket, life: opened.life, changes: opened.changes, record: opened.record });
  steerFromHere();
}

export function steerFromHere() {
  keep(STEERER, TAB);
  talk();
}

export function wish(more) {
  wishes = { ...wishes, ...more };
  talk();
}

/** Resolves once the server has answered: to the reason, if it refused the link. */
export function send(link) {
  wish({ send: link });
  return new Promise((resolve) => (onSent = resolve));
}

/** Bring `room` up to date, with the votes of the last half second. */
export async function catchUp() {
  if (isOpen()) await exchange();
}

/** Tell the server where the presenter is, now and then twice a second. */
export async function talk() {
  isDue = true;
  if (isTalking) return;
  clearTimeout(timer);
  const isWanted = () => isOpen() && (isSteering() || Object.keys(wishes).length > 0);
  isTalking = true;
  while (isDue && isWanted()) {
    isDue = false;
    await exchange();
  }
  isTalking = false;
  if (isWanted()) timer = setTimeout(talk, PAUSE_MS);
  changes.dispatchEvent(new Event("change"));
}

async function exchange() {
  const { code, key, life, changes: known } = room;
  const cueText = isSteering() ? cueOnPage() : null;
  const cue = JSON.parse(cueText);
  const asked = { ...wishes };
  if (cue?.reveal) delete asked.again; // it waits until the page is back at the question
  const reply = await request("POST", `${code}/steer`, { life, changes: known, cue, ...asked }, key);
  if (room.key !== key) return;
  if (reply.status === 404) return restore(life);
  if (reply.status === 200) {
    take(reply);
    Object.assign(news, { cue: cueText, rounds: reply.rounds, phones: reply.phones, warning: reply.warning });
  }
  const isAnswered = [200, 400, 413].includes(reply.status);
  news.trouble = reply.status === 200 || (isAnswered && asked.send) ? null : reply.message;
  if (!isAnswered) return;
  for (const name in asked) if (wishes[name] === asked[name]) delete wishes[name];
  if (asked.send) onSent(reply.message);
}

// The server has restarted, or another replica now answers for this code.
async function restore(lostLife) {
  const { code, key, life, record } = room;
  isDue = true;
  if (life !== lostLife) return; // another tab has done it
  const reply = await request("PUT", `${code}/record`, record, key);
  if (room.key !== key) return;
  if (reply.status === 200) return take(reply);
  isDue = false;
  news.trouble = reply.message;
  if ([400, 403, 410].includes(reply.status)) keepRoom({ ...room, hasEnded: true });
}

function take({ life, changes, record, hasEnded }) {
  const isOvertaken = life === room.life && changes < room.changes;
  if (!isOvertaken && (record || hasEnded)) keepRoom({ ...room, life, changes, record: record ?? room.record, hasEnded });
}

addEventListener("storage", ({ key }) => {
  if (![ROOM, STEERER].includes(key)) return;
  room = recall(ROOM);
  changes.dispatchEvent(new Event("change"));
});

// A tab lets go as it closes or reloads, and the next to load takes over. Any other tab leaves the
// phones alone, so that the presenter can look ahead in it.
function takeOverIfFree() {
  room = recall(ROOM);
  if (isOpen() && !recall(STEERER)) steerFromHere();
}

addEventListener("pagehide", () => isSteering() && keep(STEERER, null));
addEventListener("pageshow", takeOverIfFree);
document.addEventListener("visibilitychange", talk);
takeOverIfFree();
