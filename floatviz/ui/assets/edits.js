// The browser's end of ui/edits.py: the one way in which a script reports an edit.
//
// Edits are numbered, and each is sent with every message until the server has answered it. So
// none is lost when messages are merged or dropped, and none is applied twice.

import { SCRIPT_LOST, SELECTORS } from "./constants.js";

const WIDGET = "input, textarea, button, summary, label, [role=option], [role=slider]";
const SETTLING_MS = 1500; // how long after one answer another may still be on its way

let log = [];
let made = 0; // the number of the last edit
let answered = 0;
let sent = 0;
let abandoned = 0; // the server may no longer know of edits up to this one
let touched = 0; // the last edit before one of Streamlit's widgets was used
let drops = 0;
let carrier = null;
let most = 0;
let typing = null; // a box whose text has not been sent
let interrupted = null; // the one that was being typed in when the line dropped
let destination = null; // the address that we have gone to, until the server answers
let changesAtSetOff = 0;
let drawnPath = null; // of the page on screen
let touchedAt = -Infinity;
let answeredAt = -Infinity;
let wasConnected = true;
let isScriptLost = false;
let waiting = 0; // links that have been clicked and not yet followed
let changes = 0; // counts all that the visitor types and edits

/**
 * Report an edit, and return its number. One for a page needs that page's `target`.
 * Unless it is made `quietly`, which is for what the visitor did not do, it ends their typing.
 */
export function report(edit, { quietly = false } = {}) {
  const wasTyping = !quietly && commitTyping();
  if (!quietly && edit.target) changes += 1;
  log.push({ ...edit, number: ++made });
  // The box's text must go first, in a message of its own.
  if (wasTyping) setTimeout(send, 30);
  else send();
  return made;
}

/** Whether an answer that counts `answered` edits was drawn without the edit of this number. */
export function isBehind(answered, number) {
  return number > Math.max(answered, abandoned);
}

let turn = Promise.resolve();

/**
 * Act once the screen shows all that the visitor has done, or all of it that will come soon.
 * Offline that is a long wait, so `unlessEdited` drops an act that would undo what they do meanwhile.
 */
export function whenCaughtUp(act, { toTheEnd = false, unlessEdited = false } = {}) {
  commitTyping();
  waiting += 1;
  show();
  const changesBefore = changes;
  const actIfWanted = () => (unlessEdited && changes > changesBefore ? null : act());
  turn = turn.then(() => caughtUp(toTheEnd)).then(actIfWanted).catch(reportError).then(() => {
    waiting -= 1;
    show();
  });
}

async function caughtUp(toTheEnd) {
  const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
  const since = (time) => performance.now() - time;
  // Streamlit does not say whether its widgets have been answered, so an empty edit finds out.
  if (touchedAt > answeredAt || since(touchedAt) < SETTLING_MS) {
    touchedAt = -Infinity;
    await pause();
    report({}, { quietly: true });
  }
  const isDrawn = () => document.querySelector(SELECTORS.idle) || (!toTheEnd && since(answeredAt) > SETTLING_MS);
  while (log.length || destination || !isDrawn() || !wasConnected || since(answeredAt) < 40) await pause();
}

/** Each run of the page calls this, through shell.js. */
export function receive(data, setStateValue, isNewlyMounted) {
  [carrier, most] = [setStateValue, data.most];
  answeredAt = performance.now();
  answered = Math.max(answered, data.answered);
  log = log.filter((edit) => edit.number > answered);
  if (wasConnected) [destination, drawnPath] = [null, location.pathname];
  if (log.length && (isNewlyMounted || answered >= sent)) send();
  show();
}

export function setOffFor(address) {
  [destination, changesAtSetOff] = [address, changes];
  log = [];
  answered = abandoned = sent = made;
  show();
}

function send() {
  const edits = log.slice(0, most);
  sent = edits.at(-1)?.number ?? sent;
  for (const [name, value] of Object.entries({ edits, answered, touched, drops })) carrier?.(name, value);
  show();
}

function show() {
  document.documentElement.classList.toggle("answered", !log.length && !destination && !waiting);
}

// A box sends its text when it loses the focus, which comes after a press or, on a phone, never.
function commitTyping() {
  const box = typing;
  typing = null;
  if (box !== document.activeElement) return false;
  box.blur();
  return true;
}

// Offline a box is disabled, which takes its focus without making it send its text.
document.addEventListener("change", ({ target }) => target.disabled && (interrupted = target), true);

function sendInterrupted() {
  interrupted?.dispatchEvent(new FocusEvent("focusout", { bubbles: true }));
  interrupted = null;
}

function noteTouch({ type, key, target }) {
  if (type === "change" || (key === "Enter" && target.matches("input"))) typing = null;
  if (!target.closest?.(WIDGET) || target.closest(".drawn, .strip")) return;
  touchedAt = performance.now();
  if (touched === made) return;
  touched = made;
  if (log.length && type !== "keydown") send();
}

document.addEventListener("input", ({ target }) => (typing = target.matches("[type=text], [type=number], textarea") ? target : null), true);
document.addEventListener("input", () => (changes += 1), true);
for (const type of ["change", "click", "keydown"]) document.addEventListener(type, noteTouch, true);
addEventListener("popstate", () => setOffFor(location.href));

// A browser never asks again for a script that a drop cost it, so its widget would stay missing.
function reloadIfScriptLost() {
  if (isScriptLost && drops && wasConnected) whenCaughtUp(() => location.reload());
}

addEventListener(SCRIPT_LOST, () => {
  isScriptLost = true;
  reloadIfScriptLost();
});

// When the line comes back, Streamlit may send nothing, though messages were lost either way.
new MutationObserver(() => {
  const isConnected = Boolean(document.querySelector(SELECTORS.connected));
  if (isConnected === wasConnected) return;
  wasConnected = isConnected;
  abandoned = answered;
  drops += 1;
  if (isConnected) sendInterrupted();
  // Going there again would undo later edits. Their own message carries the new address as well.
  const isEditedSince = changes > changesAtSetOff && location.href === destination && location.pathname === drawnPath;
  if (isConnected && destination && !isEditedSince) {
    history.replaceState({}, "", destination);
    dispatchEvent(new PopStateEvent("popstate"));
    log.push({ number: ++made }); // sent once that is answered, with the widgets' values
  } else if (isConnected) {
    report({}, { quietly: true });
  } else send(); // goes nowhere, but is what Streamlit's next message will carry
  reloadIfScriptLost();
}).observe(document.querySelector(SELECTORS.app), { attributes: true });
