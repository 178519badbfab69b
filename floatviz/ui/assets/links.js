// Follows links without a reload, and after Back returns to the link that was followed.

import { SELECTORS } from "./constants.js";
import { whenCaughtUp } from "./edits.js";

export const LINK = "a[data-link], a.download";
const KEPT_ACROSS_LINKS = ["present", "embed", "embed_options"];

export const scroller = () => document.querySelector(SELECTORS.scroller);

// Streamlit adds an entry for every change of address, so Back would undo one bit at a time.
const push = history.pushState.bind(history);
history.pushState = (state, title, url) => {
  const samePage = new URL(url, location.href).pathname === location.pathname;
  if (samePage) history.replaceState(history.state, title, url);
  else push(state, title, url);
};

const linksTo = (href) => [...document.querySelectorAll(LINK)].filter((link) => link.href === href);

// Two cards may lead to the same experiment, so a link is known by its rank among those too.
function placeOf(link) {
  return { href: link.href, rank: linksTo(link.href).indexOf(link), top: link.getBoundingClientRect().top };
}

export function follow(link, cell = {}) {
  const target = new URL(link.href);
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (KEPT_ACROSS_LINKS.includes(name)) target.searchParams.append(name, value);
  }
  for (const [name, value] of Object.entries(cell)) target.searchParams.set(name, value);
  const isToAnotherPage = target.pathname !== location.pathname;
  const leftBy = isToAnotherPage && placeOf(link);
  history.replaceState({ ...history.state, leftBy }, "");
  push({ isFromLessons: isToAnotherPage && Boolean(link.closest(".lessons")) }, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
  if (link.dataset.link !== "stay") scroller()?.scrollTo(0, 0);
  document.querySelector(`[data-part="${link.dataset.shows}"]`)?.scrollIntoView({ behavior: "smooth" });
}

// The browser cannot restore the place itself, since the page is drawn anew after Back.
addEventListener("popstate", ({ state }) => {
  if (!state?.leftBy) return;
  whenCaughtUp(() => {
    const link = linksTo(state.leftBy.href)[state.leftBy.rank];
    if (!link) return;
    scroller().scrollBy(0, link.getBoundingClientRect().top - state.leftBy.top);
    link.focus({ preventScroll: true });
  }, { unlessEdited: true });
});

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

document.addEventListener("click", (event) => {
  const link = event.target.closest?.(LINK);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  // The link was drawn before any edits that are still on their way.
  const [found, cell] = [tracker(link), cellAt(event, link)];
  if (link.download) whenCaughtUp(() => download(found()), { toTheEnd: true });
  else whenCaughtUp(() => follow(found(), cell), { unlessEdited: true });
});
