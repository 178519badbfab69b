// What every page needs: the server's answers, the sidebar, Share, and forms.

import { SELECTORS } from "./constants.js";
import { receive, report, setOffFor } from "./edits.js";
import "./kept.js";
import "./keys.js";
import "./links.js";
import "./room.js";
import "./tables.js";
import "./terms.js";

let mountedIn = null;

export default function ({ data, parentElement, setStateValue }) {
  document.documentElement.classList.toggle("presenting", data.presenting);
  receive(data, setStateValue, parentElement !== mountedIn);
  mountedIn = parentElement;
  if (data.answered >= share.request) fillShare(data.share);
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
  const [page, button] = [SELECTORS.sidebarLink, "button[data-action]"].map(closest);
  if (page) {
    setOffFor(page.href);
    // On a phone the sidebar covers the page that was just chosen.
    if (matchMedia("(max-width: 640px)").matches) document.querySelector(SELECTORS.sidebarCloser)?.click();
  }
  if (button) ACTIONS[button.dataset.action](button);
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
