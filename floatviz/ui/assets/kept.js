// The browser's end of ui/kept.py, and the theme.

import { PAGES, THEME_KEY } from "./constants.js";
import { report } from "./edits.js";

const done = new WeakSet();

// A browser may refuse storage, as in a frame. The work then lasts as long as the session.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function keep(folder, key, entry) {
  const write = (storage) => storage.setItem(folder + key, entry) ?? true;
  if (stored(write)) return;
  // Storage is full, so earlier texts give way. The largest go first.
  const texts = stored((storage) => Object.entries(storage)) ?? [];
  texts.sort((a, b) => b[1].length - a[1].length);
  for (const [other] of texts) {
    if (!other.startsWith(`${folder}text/`) || location.search.includes(other.slice(-16))) continue;
    localStorage.removeItem(other);
    if (stored(write)) return;
  }
}

function runErrand() {
  const element = document.querySelector("[data-kept]");
  if (!element || done.has(element)) return;
  done.add(element);
  const errand = JSON.parse(element.dataset.kept);
  const folder = `floatviz/${errand.version}/`;
  const recalled = {};
  for (const key of errand.recall) {
    const entry = stored((storage) => storage.getItem(folder + key));
    // A page waits for its text, so it must also hear that there is none.
    if (key.startsWith("text/") || entry) recalled[key] = entry ?? "";
  }
  for (const [key, entry] of Object.entries(errand.keep)) {
    if (key in recalled) continue; // the server will merge the two
    keep(folder, key, entry);
  }
  if (Object.keys(recalled).length) report({ recalled }, { quietly: true });
}

new MutationObserver(runErrand).observe(document.body, { childList: true, subtree: true });
runErrand();

// Streamlit keeps a theme for each path that the app was loaded at, so a reload could change it.
const themeKey = (path) => THEME_KEY.replace("{path}", path);
const ownKey = themeKey(new URL(performance.getEntriesByType("navigation")[0].name).pathname);
let theme = stored((storage) => storage.getItem(ownKey));

function spreadTheme(storage) {
  if (storage.getItem(ownKey) === theme) return;
  theme = storage.getItem(ownKey);
  for (const page of ["./", ...PAGES]) storage.setItem(themeKey(new URL(page, location).pathname), theme);
}

for (const type of ["click", "keyup"]) {
  document.addEventListener(type, () => setTimeout(stored, 50, spreadTheme), true);
}
addEventListener("pagehide", () => stored(spreadTheme));
