// Paints a number line and reports where its marker is put. ui/number_line/track.py sends each
// stop's position and text, and what each format makes of it; here they are only looked up.

import { SELECTORS } from "./constants.js";
import { add, fill } from "./dom.js";
import { isBehind, report } from "./edits.js";

const SIDEWAYS_PX = 6; // a finger that has moved less may only be starting to scroll
const UNROLLING_MS = 550;
const PINCH_PER_LEVEL = 12;

const lines = new WeakMap();

export default function ({ data, parentElement }) {
  if (!lines.has(parentElement)) lines.set(parentElement, new NumberLine(parentElement, data));
  lines.get(parentElement).update(data);
}

const inView = (at) => Math.max(0, Math.min(1, at));

class NumberLine {
  constructor(parent, { zooming, target }) {
    Object.assign(this, { lastEdit: 0, stop: null, unsent: null, grip: null, pinched: 0, lanes: [] });
    this.root = add(parent, "div", { class: "drawn number-line" });
    if (zooming) this.addZoom();
    this.area = add(this.root, "div", { class: "area" });
    const slider = { role: "slider", tabindex: 0, "aria-label": "The number", "aria-valuemin": 0, "aria-valuemax": 100 };
    this.marker = add(add(this.area, "div", { class: "rail" }), "div", { class: "marker", ...slider });
    this.text = add(this.marker, "span", { class: "mono" });
    this.body = add(this.area, "div");
    this.labels = add(this.root, "div", { class: "labels" });
    this.marker.onkeydown = (event) => this.key(event);
    this.area.onpointerdown = (event) => this.press(event);
    this.area.onpointermove = (event) => this.drag(event);
    this.area.onpointerup = (event) => this.release(event);
    this.area.onpointercancel = () => this.letGo();
    if (zooming && !target.inside) this.comeIntoView();
  }

  // It opens below the bits, once its fold has unrolled, unless the visitor is already busy.
  comeIntoView() {
    const timer = setTimeout(() => this.root.scrollIntoView({ block: "nearest" }), UNROLLING_MS);
    for (const type of ["pointerdown", "wheel", "keydown"]) addEventListener(type, () => clearTimeout(timer), { once: true });
  }

  addZoom() {
    const bar = add(this.root, "div", { class: "zoom" });
    add(bar, "button", {}, "Whole range").onclick = () => this.zoomTo(0);
    add(bar, "button", { "aria-label": "Zoom out" }, "−").onclick = () => this.zoomBy(-1);
    this.slider = add(bar, "input", { type: "range", min: 0, "aria-label": "Zoom" });
    this.slider.oninput = () => this.zoomTo(this.slider.valueAsNumber);
    add(bar, "button", { "aria-label": "Zoom in" }, "+").onclick = () => this.zoomBy(1);
    this.finding = add(this.root, "p", { class: "note count" });
    this.root.addEventListener("wheel", (event) => this.pinch(event), { passive: false });
  }

  update(data) {
    this.data = data;
    this.area.inert = !data.target;
    const behind = isBehind(data.answered, this.lastEdit);
    if (!behind) this.sendUnsent();
    if (this.grip?.isDragging) return this.holdStill();
    if (isBehind(data.answered, this.lastEdit) && this.stop !== null) return;
    this.draw(data);
    if (this.slider && !isBehind(data.answered, this.lastEdit)) {
      this.slider.max = data.zooming.levels.length - 1;
      this.slider.value = data.zooming.level;
    }
  }

  draw({ line, labels, now, zooming }) {
    [this.line, this.stop] = [line, null];
    const formats = line.lanes.map((lane) => lane.chip).join();
    if (formats !== this.formats) {
      this.formats = formats;
      this.body.replaceChildren();
      this.lanes = line.lanes.map((lane, place) => new Lane(this, lane, place));
    }
    this.lanes.forEach((lane, place) => lane.draw(line.lanes[place], zooming?.neighbours[place]));
    if (this.finding) this.finding.textContent = line.finding;
    fill(this.labels, labels);
    this.paint(now);
  }

  paint({ at, text, snaps }) {
    this.at = at;
    this.root.classList.toggle("nowhere", at === null);
    this.place(at ?? 0.5);
    this.text.textContent = at === null ? `${text} has no place on the line` : text;
    this.marker.setAttribute("aria-valuenow", Math.round(100 * (at ?? 0.5)));
    this.marker.setAttribute("aria-valuetext", text);
    this.lanes.forEach((lane, place) => lane.paint(snaps[place]));
    for (const label of this.labels.children) label.classList.toggle("chosen", label.dataset.bits === snaps[0][2]);
  }

  place(at) {
    this.area.style.setProperty("--at", at);
  }

  // What is above the line grows and shrinks with the number, and would carry it from under the pointer.
  holdStill() {
    const { top } = this.grip;
    requestAnimationFrame(() => this.root.closest(SELECTORS.scroller)?.scrollBy(0, this.area.getBoundingClientRect().top - top));
  }

  choose(stop) {
    const [at, text, to] = this.line.stops[stop];
    if (stop !== this.stop) this.send({ to, view: this.line.views.same });
    this.stop = stop;
    this.paint({ at, text, snaps: this.line.lanes.map((lane) => lane.snaps[lane.snapOfStop[stop]]) });
  }

  // During a drag only the newest position matters, so the others need not queue on the server.
  send(edit) {
    this.unsent = edit;
    if (!this.grip || !isBehind(this.data.answered, this.lastEdit)) this.sendUnsent();
  }

  sendUnsent() {
    if (this.unsent) this.lastEdit = report({ ...this.unsent, target: this.data.target });
    this.unsent = null;
  }

  press(event) {
    if (event.button || !event.isPrimary || event.target.closest("button")) return;
    this.grip = { x: event.clientX, top: this.area.getBoundingClientRect().top, isDragging: false };
    if (event.pointerType === "touch") return;
    event.preventDefault();
    this.area.setPointerCapture(event.pointerId);
    // The marker is only picked up: a press on it must not change the number.
    if (!this.marker.contains(event.target)) this.follow(event);
    else if (this.at !== null) this.grip.offset = event.clientX - this.marker.getBoundingClientRect().left;
  }

  drag(event) {
    if (!this.grip || !event.isPrimary) return;
    const slack = event.pointerType === "touch" ? SIDEWAYS_PX : 0;
    if (this.grip.isDragging || Math.abs(event.clientX - this.grip.x) > slack) this.follow(event);
  }

  follow(event) {
    const box = this.body.getBoundingClientRect();
    const at = inView((event.clientX - (this.grip.offset ?? 0) - box.left) / box.width);
    const distances = this.line.stops.map(([stopAt]) => Math.abs(stopAt - at));
    this.grip.isDragging = true;
    this.choose(distances.indexOf(Math.min(...distances)));
    this.place(at);
  }

  release(event) {
    if (!this.grip || !event.isPrimary) return;
    if (!this.grip.isDragging && !this.marker.contains(event.target) && event.pointerType === "touch") this.follow(event);
    const wasDragged = this.grip.isDragging;
    this.letGo();
    if (wasDragged && this.slider && (this.at === 0 || this.at === 1)) this.pan(this.at ? "right" : "left");
    // A lesson's arrow keys should still turn the page.
    if (!document.querySelector("a[data-step]")) this.marker.focus({ preventScroll: true });
  }

  letGo() {
    this.grip = null;
    this.sendUnsent();
    this.place(this.at ?? 0.5);
    this.update(this.data);
  }

  pan(side) {
    const view = this.line.views[side];
    if (view) this.send({ view });
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const far = event.shiftKey ? 8 : 1;
    const steps = { ArrowLeft: -far, ArrowDown: -far, ArrowRight: far, ArrowUp: far, Home: -Infinity, End: Infinity }[event.key];
    const levels = this.slider && { "+": 1, "=": 1, "-": -1 }[event.key];
    if (steps) this.step(steps);
    else if (levels) this.zoomBy(levels);
    else return;
    event.preventDefault();
  }

  step(steps) {
    const at = this.at ?? 0.5;
    const onward = [...this.line.stops.keys()].filter((stop) => (this.line.stops[stop][0] - at) * steps > 0);
    if (steps < 0) onward.reverse();
    if (onward.length) this.choose(onward[Math.min(Math.abs(steps), onward.length) - 1]);
    else if (Number.isFinite(steps)) this.pan(steps > 0 ? "right" : "left");
  }

  zoomBy(levels) {
    this.zoomTo(this.slider.valueAsNumber + levels);
  }

  zoomTo(level) {
    const zoom = this.data.zooming.levels[level];
    if (zoom === undefined) return;
    this.slider.value = level;
    this.send({ view: { zoom } });
  }

  // A pinch on a touchpad arrives as the wheel with Ctrl. The plain wheel scrolls the page.
  pinch(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.pinched -= event.deltaY;
    if (Math.abs(this.pinched) < PINCH_PER_LEVEL) return;
    this.zoomBy(Math.sign(this.pinched));
    this.pinched = 0;
  }
}

class Lane {
  constructor(line, { chip, colour, fields }, place) {
    const root = add(line.body, "div", { class: "lane", style: `--colour:${colour}` });
    const head = add(root, "div", { class: "stored" });
    fill(add(head, "span"), chip);
    this.text = add(head, "span", { class: "mono value" });
    const bits = add(head, "span", { class: "bits" });
    this.fields = fields.map(([name, count]) => [add(bits, "span", { class: name }), count]);
    if (line.slider) {
      this.button = add(head, "button", { "aria-label": `Two neighbours in ${head.firstChild.textContent}` }, "Two neighbours");
      this.button.onclick = () => line.zoomTo(line.data.zooming.neighbours[place]);
    }
    const track = add(root, "div", { class: "track" });
    this.values = add(track, "div", { class: "values" });
    this.snap = add(track, "div", { class: "snap" });
  }

  draw({ values }, neighbours) {
    fill(this.values, values);
    if (this.button) this.button.disabled = neighbours === null;
  }

  paint([at, text, bits]) {
    this.text.textContent = text;
    let start = 0;
    for (const [field, count] of this.fields) field.textContent = bits.slice(start, (start += count));
    this.snap.hidden = at === null;
    this.snap.style.setProperty("--snap", inView(at));
    this.snap.classList.toggle("off-left", at < 0);
    this.snap.classList.toggle("off-right", at > 1);
  }
}
