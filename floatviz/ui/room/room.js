// What the presenter sees of their room: its buttons, the count, the bars and the way in.

import { SELECTORS } from "./constants.js";
import { add, fill } from "./dom.js";
import { whenCaughtUp } from "./edits.js";
import { catchUp, changes, cueOnPage, isKept, isOpen, isSteering, news, open, request, room, send, steerFromHere, talk, wish } from "./steering.js";

const NOTICE_MS = 6000;
const CLICKER_KEYS = ["PageDown", "PageUp", "ArrowRight", "ArrowLeft"];

let cue = null; // as the page holds it
let isShowingVotes = false; // before the reveal
let isOpening = false;
let isAboutToClose = false;
let invitation = null;
let notice = null;
let noticeTimer = null;

const dialog = Object.assign(document.createElement("dialog"), { className: "drawn room-dialog", ariaLabel: "The room" });
const wayIn = add(dialog, "div", { class: "invitation" });
const dialogFoot = add(dialog, "div", { class: "foot" });
const toast = Object.assign(document.createElement("p"), { className: "room-notice", role: "status" });
document.querySelector(SELECTORS.app).append(dialog, toast);

const text = (words, className = "") => ({ words, attributes: { class: className } });
const button = (words, action, more = {}) => ({ words, attributes: { "data-room-action": action, ...more } });
const shortcut = (key) => ({ "aria-keyshortcuts": key, title: `Key: ${key}` });
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const inVotes = (count) => counted(count, "vote", "votes");

// Only what differs is touched, so that a count that changes takes no click or focus with it.
function put(slot, parts) {
  if (!slot) return;
  const wanted = parts.filter(Boolean);
  const shape = JSON.stringify(wanted.map(({ attributes }) => attributes));
  if (slot.shape !== shape) {
    const focused = slot.querySelector(":focus")?.dataset.roomAction;
    slot.shape = shape;
    slot.replaceChildren();
    for (const { attributes } of wanted) add(slot, attributes["data-room-action"] ? "button" : "span", attributes);
    slot.querySelector(`[data-room-action="${focused}"]`)?.focus();
  }
  wanted.forEach(({ words }, place) => {
    if (slot.children[place].textContent !== words) slot.children[place].textContent = words;
  });
}

const slot = (name) => document.querySelector(`[data-room="${name}"]`);
const hasCounts = () => room?.record?.rounds?.some((round) => round.ballots);

function paint() {
  const isLive = isSteering() && cue !== null && news.cue === cue;
  const rounds = isLive ? news.rounds : [];
  const isRevealed = Boolean(JSON.parse(cue)?.reveal);
  put(slot("bar"), bar());
  put(slot("count"), rounds.length ? count(rounds, { isRevealed }) : []);
  put(slot("end"), isOpen() ? [downloadButton(), button("Close the room…", "show-closing")] : []);
  paintBars(isRevealed || isShowingVotes ? rounds.filter((round) => round.votes) : []);
  if (dialog.open) paintDialog();
  const message = notice ?? standingNotice() ?? "";
  const inFront = dialog.open ? dialog : dialog.parentElement;
  if (toast.parentElement !== inFront) inFront.append(toast);
  if (toast.textContent !== message) toast.textContent = message;
}

function standingNotice() {
  if (!isSteering()) return null;
  if (news.trouble) return `${news.trouble} This browser keeps the room, and will bring it back.`;
  return isKept() ? news.warning : "This browser cannot keep the room. A reload would lose it.";
}

function bar() {
  if (!isOpen()) {
    if (cue === null) return [];
    return [hasCounts() && button("The last room’s counts", "download"), button(isOpening ? "Opening…" : "Open a room", "open")];
  }
  return [
    !isSteering() && text("The phones follow another tab.", "muted"),
    !isSteering() && button("Steer from here", "steer"),
    button("Send this page to the room", "send"),
    button(`Room ${room.code}`, "show", { class: "named", "aria-haspopup": "dialog", ...shortcut("Q") }),
  ];
}

function count(rounds, { isRevealed }) {
  const { votes, isOpen: isVoting } = rounds.at(-1);
  const round = rounds.length > 1 ? `Round ${rounds.length}: ` : "";
  const soFar = `${votes.toLocaleString("en")} of ${news.phones.toLocaleString("en")} voted`;
  const before = rounds.at(-2);
  return [
    isRevealed && before && text(`Round ${rounds.length - 1}: ${inVotes(before.votes)}`, "before"),
    text(round + (isVoting ? soFar : inVotes(votes)), "turnout"),
    !isVoting && !isRevealed && text("Voting has closed", "muted"),
    !isRevealed && rounds[0].votes && button(isShowingVotes ? "Hide the votes" : "Show the votes", "votes", shortcut("V")),
    votes && button("Ask again", "again", shortcut("R")),
  ];
}

// Each choice's own row is its bar, since a revealed step has no height to spare.
function paintBars(rounds) {
  const [latest, earlier] = [rounds.at(-1), rounds.at(-2)];
  for (const each of document.querySelectorAll("[data-room-choice]")) {
    const votes = (round) => round.counts[each.dataset.roomChoice];
    const share = (round) => `${Math.round((100 * votes(round)) / round.votes)}%`;
    const drawn = (round, age) => ({ words: "", attributes: { class: `bar ${age}`, style: `width:${share(round)}` } });
    put(each, latest ? [
      earlier && drawn(earlier, "earlier"),
      drawn(latest, "latest"),
      text(share(latest), "portion"),
      text(earlier ? `was ${share(earlier)}` : inVotes(votes(latest)), "detail"),
    ] : []);
    each.title = rounds.map((round, place) => `Round ${place + 1}: ${inVotes(votes(round))}`).join("\n");
  }
}

const downloadButton = () => hasCounts() && button("Download the counts (CSV)", "download");

function paintDialog() {
  fill(wayIn, isOpen() ? (invitation ?? "") : "");
  const back = (words) => button(words, "hide", { class: "main", autofocus: "" });
  if (!isOpen()) {
    const kept = hasCounts() ? " This browser keeps its counts until you open another." : "";
    put(dialogFoot, [text(`Room ${room.code} has ended.${kept}`, "turnout"), downloadButton(), back("Done")]);
  } else if (isAboutToClose) {
    put(dialogFoot, [text("Close the room for everyone?", "turnout"), button("Yes, close it", "close"), back("Keep it open")]);
  } else {
    const phones = isSteering() && news.phones !== null ? `${counted(news.phones, "phone is", "phones are")} in` : "";
    put(dialogFoot, [text(phones, "turnout"), downloadButton(), button("Close the room", "show-closing"), back("Continue")]);
  }
}

function say(message) {
  notice = message;
  clearTimeout(noticeTimer);
  if (message) noticeTimer = setTimeout(say, NOTICE_MS, null);
  paint();
}

async function showDialog({ toClose }) {
  const { code, ticket } = room;
  const { markup, message } = await request("POST", "invitation", { root: new URL("./", location).href, code, ticket });
  if (!markup) return say(message);
  [invitation, isAboutToClose] = [markup, toClose];
  paintDialog();
  if (!dialog.open) dialog.showModal();
}

const ACTIONS = {
  async open() {
    if (isOpening) return;
    isOpening = true;
    paint();
    const refusal = await open();
    isOpening = false;
    if (refusal) say(refusal);
    else await showDialog({ toClose: false });
  },
  show: () => showDialog({ toClose: false }),
  "show-closing": () => (dialog.open ? (isAboutToClose = true) : showDialog({ toClose: true })),
  hide: () => dialog.close(),
  close: () => wish({ close: true }),
  steer: steerFromHere,
  votes: () => (isShowingVotes = !isShowingVotes),
  again() {
    isShowingVotes = false;
    wish({ again: news.rounds.at(-1).id });
    if (JSON.parse(cue).reveal) document.querySelector('a[data-step="back"]').click();
  },
  send() {
    whenCaughtUp(() => {
      const isWhole = ![...new URLSearchParams(location.search).values()].some((value) => value.startsWith("kept:"));
      const done = isWhole ? "The link is on every phone." : "The link is on every phone, but your text is too long to go with it.";
      send(location.pathname.split("/").pop() + location.search || "./").then((refusal) => say(refusal ?? done));
    });
  },
  async download() {
    await catchUp();
    const { file, message } = await request("POST", "counts", room.record);
    if (!file) return say(message);
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download: `floatviz-room-${room.code}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), NOTICE_MS);
  },
};

document.addEventListener("click", async ({ target }) => {
  const action = target.closest?.("[data-room-action]")?.dataset.roomAction;
  if (!action) return;
  await ACTIONS[action]();
  paint();
});

// No key may step the lesson behind the dialog. A clicker puts the dialog away instead.
addEventListener("keydown", (event) => {
  if (!dialog.open) return;
  event.stopImmediatePropagation();
  if (!CLICKER_KEYS.includes(event.key) && event.key.toUpperCase() !== "Q") return;
  event.preventDefault();
  dialog.close();
}, true);

// Some clickers send B to blank the screen, and a reveal cannot be taken back from the phones.
addEventListener("keydown", (event) => {
  const choice = document.querySelector('a.choice[aria-keyshortcuts="B"]');
  const isVoting = isSteering() && news.phones && news.rounds.at(-1)?.isOpen;
  const isPlainB = event.key.toUpperCase() === "B" && !event.ctrlKey && !event.metaKey && !event.altKey;
  if (!choice || !isVoting || !isPlainB) return;
  event.stopImmediatePropagation();
  choice.focus();
  say("Press Enter to choose B, and close the vote.");
}, true);

function onPageChange() {
  const isMoved = cue !== cueOnPage();
  if (isMoved) {
    [cue, isShowingVotes] = [cueOnPage(), false];
    talk();
  }
  if (isMoved || cue !== null || isOpen()) paint();
}

changes.addEventListener("change", paint);
dialog.addEventListener("close", paint);
new MutationObserver(onPageChange).observe(document.body, { childList: true, subtree: true });
onPageChange();
