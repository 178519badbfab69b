// Keeps the browser's history tidy, and follows the app's own links without a reload.
const KEPT_ACROSS_LINKS = ["present", "embed", "embed_options"];

export default function ({ data }) {
  document.documentElement.classList.toggle("presenting", data.presenting);
  if (window.floatvizShell) return;
  window.floatvizShell = true;

  // Streamlit adds an entry for every change of address, so Back would undo one bit at a time.
  const push = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    const samePage = new URL(url, location.href).pathname === location.pathname;
    (samePage ? history.replaceState.bind(history) : push)(state, title, url);
  };

  document.addEventListener("click", (event) => {
    // On a phone the sidebar covers the page that was just chosen.
    if (event.target.closest?.(data.sidebarLink) && matchMedia("(max-width: 640px)").matches) {
      document.querySelector(data.sidebarCloser)?.click();
    }
    const link = event.target.closest?.("a[data-link]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    let target = new URL(link.href);
    for (const [name, value] of new URLSearchParams(location.search)) {
      if (KEPT_ACROSS_LINKS.includes(name)) target.searchParams.append(name, value);
    }
    if (link.dataset.link === "leave") {
      // The header is not redrawn at every click, so its own link may be out of date.
      target = new URL(location.href);
      target.searchParams.delete("present");
    }
    if (link.dataset.rows && event.detail) {
      // The link is a picture of a grid: say which cell was clicked.
      const box = link.getBoundingClientRect();
      const cell = (offset, size, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / size) * count)));
      target.searchParams.set("row", cell(event.clientY - box.top, box.height, link.dataset.rows));
      target.searchParams.set("column", cell(event.clientX - box.left, box.width, link.dataset.columns));
    }
    push({}, "", target);
    dispatchEvent(new PopStateEvent("popstate"));
    if (link.dataset.link !== "stay") document.querySelector(data.scroller)?.scrollTo(0, 0);
    document.querySelector(`[data-part="${link.dataset.shows}"]`)?.scrollIntoView({ behavior: "smooth" });
  });

  // A presenter's clicker sends these keys; a page offers links marked data-step for them.
  const STEPS = { ArrowRight: "next", PageDown: "next", ArrowLeft: "back", PageUp: "back" };
  const USES_ARROWS = "input, textarea, [role=slider], [role=radiogroup], [role=toolbar]";
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow") && event.target.closest(USES_ARROWS)) return;
    if (event.key.startsWith("Page") && !document.querySelector(".presenting")) return;
    const link = document.querySelector(`a[data-step="${STEPS[event.key]}"]`);
    if (!link) return;
    event.preventDefault();
    link.click();
  });
}
