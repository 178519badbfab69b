// What every page needs: the server's answers, links without a reload, Share, and forms.

import { SELECTORS } from "./constants.js";
import { receive, report, setOffFor, whenCaughtUp } from "./edits.js";
import "./kept.js";
import "./room.js";
import "./tables.js";
import "./terms.js";

const KEPT_ACROSS_LINKS = ["present", "embed", "embed_options"];
const LINK = "a[data-link], a.download";

let mountedIn = null;

export default function ({ data, parentElement, setStateValue }) {
  document.documentElement.classList.toggle("presenting", data.presenting);
  receive(data, setStateValue, parentElement !== mountedIn);
  mountedIn = parentElement;
  if (data.answered >= share.request) fillShare(data.share);
}

// Streamlit adds an entry for every change of address, so Back would undo one bit at a time.
const push = history.pushState.bind(history);
history.pushState = (state, title, url) => {
  const samePage = new URL(url, location.href).pathname === location.pathname;
  (samePage ? history.replaceState.bind(history) : push)(state, title, url);
};

function follow(link, cell = {}) {
  const target = new URL(link.href);
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (KEPT_ACROSS_LINKS.includes(name)) target.searchParams.append(name, value);
  }
  for (const [name, value] of Object.entries(cell)) target.searchParams.set(name, value);
  push({}, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
  if (link.dataset.link !== "stay") document.querySelector(SELECTORS.scroller)?.scrollTo(0, 0);
  document.querySelector(`[data-part="${link.dataset.shows}"]`)?.scrollIntoView({ behavior: "smooth" });
}

function download(link) {
  Object.assign(document.createElement("a"), { href: link.href, download: link.download }).click();
}

// Where the link is a picture of a grid, the cell that was clicked.
function cellAt(event, link) {
  if (!link.dataset.rows || !event.detail) return {};
  const box = link.getBoundingClientRect();
  const cell = (offset, size, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / size) * count)));
  return {
    row: cell(event.clientY - box.top, box.height, link.dataset.rows),
    column: cell(event.clientX - box.left, box.width, link.dataset.columns),
  };
}

// A function that finds this link again once the page has been redrawn: by its name, or else its place.
function tracker(link) {
  const nameOf = (other) => other.dataset.step ?? other.ariaLabel ?? other.textContent;
  const kindOf = (other) => `${other.className} in ${other.closest("[role=group]")?.ariaLabel}`;
  const kind = kindOf(link);
  const kin = () => [...document.querySelectorAll(LINK)].filter((other) => kindOf(other) === kind);
  const namesakes = () => kin().filter((other) => nameOf(other) === nameOf(link));
  const [count, place, rank] = [kin().length, kin().indexOf(link), namesakes().indexOf(link)];
  return () => {
    if (link.isConnected) return link;
    const inItsPlace = kin().length === count && kin()[place].pathname === link.pathname;
    return namesakes()[rank] ?? (inItsPlace ? kin()[place] : link);
  };
}

const share = Object.assign(document.createElement("div"), { className: "drawn sharing", popover: "auto" });
share.setAttribute("role", "dialog");
share.setAttribute("aria-label", "Share");
share.request = Infinity;

// The markup comes escaped from ui/share.py.
function fillShare(markup) {
  if (!markup) share.remove();
  else if (markup !== share.markup) share.innerHTML = share.markup = markup;
}

const ACTIONS = {
  share(button) {
    document.querySelector(SELECTORS.app).append(share);
    fillShare('<p class="note">Making the link…</p>');
    share.showPopover({ source: button });
    share.request = report({ share: new URL("./", location).href });
  },
  copy(button) {
    // navigator.clipboard needs https, which a classroom's server does not have.
    getSelection().selectAllChildren(share.querySelector("code"));
    if (document.execCommand("copy")) button.textContent = "Copied";
  },
  present: () => report({ present: true }),
  leave: () => report({ present: false }),
};

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const closest = (selector) => event.target.closest?.(selector);
  const [page, button, link] = [SELECTORS.sidebarLink, "button[data-action]", LINK].map(closest);
  if (page) {
    setOffFor(page.href);
    // On a phone the sidebar covers the page that was just chosen.
    if (matchMedia("(max-width: 640px)").matches) document.querySelector(SELECTORS.sidebarCloser)?.click();
  }
  if (button) ACTIONS[button.dataset.action](button);
  if (!link) return;
  event.preventDefault();
  // The link was drawn before any edits that are still on their way.
  const [found, cell] = [tracker(link), cellAt(event, link)];
  if (link.download) whenCaughtUp(() => download(found()), { toTheEnd: true });
  else whenCaughtUp(() => follow(found(), cell));
});

// A form made by ui/markup.py reports its edit, with its fields and the button that was pressed.
document.addEventListener("submit", (event) => {
  if (!event.target.dataset.edit) return;
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(event.target, event.submitter));
  report({ ...JSON.parse(event.target.dataset.edit), ...fields });
});

// Enter takes the first match that is not yet chosen, so a name typed again would add another.
document.addEventListener("keydown", (event) => {
  const box = event.key === "Enter" && event.target.closest(SELECTORS.multiselect);
  const typed = event.target.value?.trim().toLowerCase();
  if (!box || ![...box.querySelectorAll(SELECTORS.chosen)].some((tag) => tag.ariaLabel === typed)) return;
  event.stopPropagation();
  event.target.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
}, true);

// A presenter's clicker sends these keys; a page offers links marked data-step for them.
const STEPS = { ArrowRight: "next", PageDown: "next", ArrowLeft: "back", PageUp: "back" };
const USES_ARROWS = "input, textarea, [role=slider], [role=radiogroup], [role=toolbar]";
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key.startsWith("Arrow") && event.target.closest(USES_ARROWS)) return;
  if (event.key.startsWith("Page") && !document.querySelector(".presenting")) return;
  const find = () => document.querySelector(`a[data-step="${STEPS[event.key]}"]`);
  if (!find()) return;
  event.preventDefault();
  whenCaughtUp(() => find() && follow(find()));
});
