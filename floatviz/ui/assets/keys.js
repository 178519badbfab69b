// The keys of a presenter and of their clicker. docs/lessons.md lists them.
//
// A page offers links marked data-step for going forward and back, and marks anything that a
// letter chooses with aria-keyshortcuts.

import { whenCaughtUp } from "./edits.js";
import { LINK, follow, scroller } from "./links.js";

const TURNS = { ArrowRight: "next", PageDown: "next", ArrowLeft: "back", PageUp: "back" };
const SCROLLING_KEYS = ["ArrowDown", "ArrowUp", " ", "Home", "End"];
const TAKES_TEXT = "input:not([type=checkbox], [type=radio], [type=range]), textarea";
const USES_ARROWS = "input, textarea, [role=slider], [role=radiogroup], [role=toolbar]";
const USES_PAGE_KEYS = "[aria-expanded=true][role=combobox], [role=listbox], [role=menu]";
const LESSON_SCREEN = ".st-key-lesson-reveal, .illustrated, .predict, .welcome";
const SHARE_OF_SCREEN = 0.85; // so that the last lines read stay in sight
const SLACK = 8; // pixels that are not worth a press of their own

const isMarked = (name) => document.documentElement.classList.contains(name);
const stepLink = (turn) => document.querySelector(`a[data-step="${turn}"]`);

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
  const { key, target } = event;
  if (key in TURNS) turnPage(event);
  else if (key === "Escape" && target.closest(".strip, [role=slider]")) target.blur();
  else if (/^[a-z]$/i.test(key) && !event.repeat && !target.closest(TAKES_TEXT)) choose(key.toUpperCase());
  // The window itself never scrolls, so with nothing in focus these keys would do nothing.
  else if (SCROLLING_KEYS.includes(key) && target === document.body) scroller().focus({ preventScroll: true });
});

function turnPage(event) {
  const [turn, isArrow] = [TURNS[event.key], event.key.startsWith("Arrow")];
  if (event.target.closest(isArrow ? USES_ARROWS : USES_PAGE_KEYS)) return;
  if (isMarked("presenting")) click(turn, event.repeat);
  else if (!isArrow) scroll(turn);
  else if (stepLink(turn)) step(turn);
  else return;
  event.preventDefault();
}

// A clicker has only two buttons, so each shows the rest of the screen before it leaves it.
function click(turn, isHeld) {
  if (stepLink(turn)) {
    const isBeingReplaced = !isMarked("answered");
    if (!isBeingReplaced && unseen(turn) > SLACK) scroll(turn);
    else step(turn);
  } else if (turn === "back" && unseen(turn) <= SLACK && history.state?.isFromLessons && !isHeld) {
    history.back();
  } else scroll(turn);
}

// How many pixels of the present step lie beyond the window.
function unseen(turn) {
  if (turn === "back") return scroller().scrollTop;
  const screen = document.querySelector(LESSON_SCREEN);
  const pieces = screen ? [screen] : [...scroller().querySelectorAll(".drawn")];
  const bottom = Math.max(...pieces.map((piece) => piece.getBoundingClientRect().bottom));
  const { scrollHeight, scrollTop, clientHeight } = scroller();
  return Math.min(bottom - innerHeight, scrollHeight - scrollTop - clientHeight);
}

function scroll(turn) {
  const distance = Math.round(SHARE_OF_SCREEN * scroller().clientHeight);
  scroller().scrollBy(0, turn === "next" ? distance : -distance);
}

// Keys may come faster than screens do, so each looks for its link only when its turn has come.
function step(turn) {
  whenCaughtUp(() => stepLink(turn) && follow(stepLink(turn)), { unlessEdited: true });
}

function choose(letter) {
  const marked = () => document.querySelectorAll(`[aria-keyshortcuts="${letter}"]`);
  const find = () => [...marked()].find((each) => each.getClientRects().length);
  if (!find() && !stepLink("next")) return; // in a lesson, it may be on the screen that is coming
  whenCaughtUp(() => {
    const chosen = find();
    if (chosen?.matches(LINK)) follow(chosen);
    else chosen?.click();
  });
}
