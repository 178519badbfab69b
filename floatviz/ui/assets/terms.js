// Shows a term's meaning while the term has the pointer or the focus. ui/terms.py marks them.

import { SELECTORS } from "./constants.js";

const TERM = "dfn[aria-description]";
const MARGIN = 8;

// A popover lies above everything, so no table or panel can clip it.
const tip = Object.assign(document.createElement("div"), { className: "term-meaning", popover: "manual" });
tip.setAttribute("role", "tooltip");
let opened = null;

function open(term) {
  opened = term;
  if (!term) return tip.remove();
  tip.textContent = term.getAttribute("aria-description");
  document.querySelector(SELECTORS.app).append(tip);
  tip.showPopover();
  const [word, { offsetWidth, offsetHeight }] = [term.getBoundingClientRect(), tip];
  const fitsBelow = word.bottom + offsetHeight + MARGIN < innerHeight;
  tip.style.left = `${Math.max(MARGIN, Math.min(word.left, innerWidth - offsetWidth - MARGIN))}px`;
  tip.style.top = `${fitsBelow ? word.bottom : word.top - offsetHeight}px`;
}

const termAt = (element) => element?.closest?.(TERM);

document.addEventListener("focusin", (event) => open(termAt(event.target)));
document.addEventListener("click", (event) => event.target === tip || open(termAt(event.target)));
document.addEventListener("keydown", (event) => event.key === "Escape" && open(null));
document.addEventListener("scroll", () => opened && open(termAt(document.activeElement)), true);
document.addEventListener("pointerover", (event) => {
  if (event.pointerType !== "mouse" || event.target === tip) return;
  const keepsFocus = opened?.isConnected && opened === document.activeElement;
  open(termAt(event.target) ?? (keepsFocus ? opened : null));
});
