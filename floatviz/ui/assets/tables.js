// Wraps or stacks each table that is too wide for its place, so that none needs sideways scrolling.

const ROOM_TO_WRAP_PX = 640; // with less, cells that wrap are too narrow to read

const widths = new WeakMap();

function fit(box) {
  const fits = () => box.scrollWidth <= box.clientWidth;
  box.classList.remove("snug", "stacked");
  if (fits()) return;
  box.classList.toggle("snug", box.clientWidth >= ROOM_TO_WRAP_PX);
  if (fits()) return;
  const table = box.firstElementChild;
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll(":scope > tbody > tr > td:not([colspan])")) {
    // The first cell names its row, unless it is a bare figure.
    const isName = cell.cellIndex === 0 && !/^[-\d.,…e]+$/.test(cell.textContent);
    if (!isName && headings[cell.cellIndex]) cell.dataset.heading = headings[cell.cellIndex];
  }
  box.classList.add("stacked");
}

const resized = new ResizeObserver((entries) => {
  for (const { target: box, contentRect } of entries) {
    if (!box.isConnected) resized.unobserve(box);
    else if (widths.get(box) !== contentRect.width) requestAnimationFrame(() => fit(box));
    widths.set(box, contentRect.width);
  }
});

const boxes = () => [...document.querySelectorAll(".scrolls > table.data")].map((table) => table.parentElement);

function watchNewTables() {
  for (const box of boxes().filter((box) => !widths.has(box))) {
    fit(box);
    widths.set(box, box.getBoundingClientRect().width);
    resized.observe(box);
  }
}

new MutationObserver(watchNewTables).observe(document.body, { childList: true, subtree: true });
document.fonts.addEventListener("loadingdone", () => boxes().forEach(fit));
watchNewTables();
