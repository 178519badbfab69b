// The phone's line to its room: getting in, listening, and voting. It follows screen.js.

const STORED = "floatviz/1/phone";
const SILENT_MS = 40_000; // the server pings every 15 s
const PATIENCE_MS = 4_000; // a shorter break in the line is not worth a message
const MAX_PAUSE_MS = 4_000;

let unstored = {}; // for a browser that refuses storage
let room = null; // its code and ticket
let heard = null; // the last screen, and this phone's counted votes
let stream = null;
let timer = null; // for the next try at connecting
let lostAt = null;
let isSending = false;

// Read afresh each time, since another tab may have voted.
function recall() {
  try {
    return JSON.parse(localStorage.getItem(STORED)) ?? unstored;
  } catch {
    return unstored;
  }
}

function keep(changes) {
  unstored = { ...recall(), ...changes };
  try {
    localStorage.setItem(STORED, JSON.stringify(unstored));
  } catch {}
}

function device() {
  if (!/^[0-9a-f]{32}$/.test(recall().device)) {
    const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
    keep({ device: bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("") });
  }
  return recall().device;
}

async function post(code, action, contents) {
  try {
    const response = await fetch(`rooms/${code}/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(contents),
      signal: AbortSignal.timeout?.(10_000),
    });
    return { status: response.status, ...(response.status === 204 ? {} : await response.json()) };
  } catch {
    return { status: 0, message: "The server did not answer. Check your connection, and try again." };
  }
}

const tidied = (typed) => typed.normalize("NFKC").toUpperCase().replace(/[^\p{L}\p{N}]/gu, "");

function mistakeIn(code) {
  if (code.length !== CODE_LENGTH) return `A room code has ${CODE_LENGTH} letters and digits. Check it against the screen.`;
  const stray = [...code].find((character) => !ALPHABET.includes(character));
  return stray && `No room has this code: codes never have “${stray}” in them. Check it against the screen.`;
}

async function enter(code) {
  fill("notice");
  const mistake = mistakeIn(code);
  const { ticket, message } = mistake ? { message: mistake } : await post(code, "enter", {});
  if (ticket) join({ code, ticket });
  else showDoor(message);
}

function join(joined) {
  room = joined;
  history.replaceState(null, "", `join?${new URLSearchParams({ room: room.code, ticket: room.ticket })}`);
  listen();
}

function leave(message) {
  hangUp();
  room = heard = lostAt = null;
  showDoor(message);
}

function hangUp() {
  clearTimeout(timer);
  stream?.close();
}

function listenAfter(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(listen, milliseconds);
}

function listen() {
  hangUp();
  // A browser allows six connections to a server, and each scan of the QR code opens a new tab.
  if (!room || document.hidden) return;
  stream = new EventSource(`rooms/${room.code}/events?${new URLSearchParams({ ticket: room.ticket, device: device() })}`);
  listenAfter(SILENT_MS);
  stream.addEventListener("ping", () => listenAfter(SILENT_MS));
  stream.addEventListener("screen", ({ data }) => onScreen(JSON.parse(data)));
  stream.addEventListener("refusal", ({ data }) => onRefusal(JSON.parse(data)));
  stream.onerror = () => tryAgain("The connection is lost. Trying again…");
}

function onScreen(news) {
  listenAfter(SILENT_MS);
  if (!heard) keep({ code: room.code });
  [heard, lostAt] = [news, null];
  fill("notice");
  paint();
  sendVote();
}

function onRefusal({ status, message }) {
  const wasInside = recall().code === room.code;
  if (status === 410) {
    byId("code").value = "";
    return leave(`${message} To join another, type its code.`);
  }
  if (status !== 404) return tryAgain(`${message} Trying again…`);
  // After a restart, the room is missing until the presenter's browser brings it back.
  tryAgain(wasInside ? "The room is not open. It may have ended. If it comes back, so will you." : message);
}

// Each phone waits for a different time, so that a hall does not come back all at once.
function tryAgain(message) {
  hangUp();
  lostAt ??= Date.now();
  const lostFor = Date.now() - lostAt;
  if (heard && lostFor > PATIENCE_MS) fill("notice", message);
  if (!heard && byId("notice").textContent !== message) showDoor(message);
  listenAfter(Math.min(1_000 + lostFor / 4, MAX_PAUSE_MS) * (0.5 + Math.random()));
}

const counted = () => heard.votes[heard.votes.length - 1];

// The phone's own memory comes first: a server that has restarted may lack the latest tap.
function chosen() {
  const { round, letter } = recall();
  return round === heard.screen.round ? letter : counted();
}

function paint() {
  if (heard) showScreen(room.code, heard.screen, heard.votes, chosen());
}

// One vote is on its way at a time, so that the last tap is the one that counts.
async function sendVote() {
  if (isSending || !heard?.screen.round || chosen() === counted()) return;
  const vote = { round: heard.screen.round, letter: chosen() };
  isSending = true;
  const { status, message } = await post(room.code, "vote", { ticket: room.ticket, device: device(), ...vote });
  isSending = false;
  const isSameRound = heard?.screen.round === vote.round;
  const isRefused = [400, 403, 409, 410].includes(status);
  if (status === 204 && isSameRound) heard.votes[heard.votes.length - 1] = vote.letter;
  if (isRefused && isSameRound) keep({ round: null, letter: null });
  if (isRefused && heard) fill("notice", message);
  paint();
  if (status === 204) sendVote();
  else setTimeout(sendVote, 500 + 1_000 * Math.random());
}

byId("choices").addEventListener("click", ({ target }) => {
  const letter = target.closest("button:enabled")?.value;
  if (!letter) return;
  keep({ round: heard.screen.round, letter });
  paint();
  sendVote();
});

byId("door").addEventListener("submit", (event) => {
  event.preventDefault();
  leave();
  enter(tidied(byId("code").value));
});

// A phone that slept may hold a stream that is dead, without knowing it.
document.addEventListener("visibilitychange", listen);
addEventListener("online", listen);
addEventListener("storage", ({ key }) => key === STORED && listen());

const given = new URLSearchParams(location.search);
const givenCode = tidied(given.get("room") ?? "");
if (!givenCode) {
  showDoor();
  byId("code").focus();
} else if (given.get("ticket") && !mistakeIn(givenCode)) {
  join({ code: givenCode, ticket: given.get("ticket") });
} else {
  enter(givenCode);
}
