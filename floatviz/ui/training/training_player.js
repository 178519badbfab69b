// Plays a race of training runs. ui/training/lead.py sends every picture and every word; here they
// are only looked up. The server hears of playback only when it stops.

import { add } from "./dom.js";
import { isBehind, report } from "./edits.js";
import { Curves, swatch } from "./training_curves.js";

const FRAME_MS = 110;
const REELS_KEPT = 40;
const SCRUBBED_MS = 250; // how long the scrubber must rest before its step is reported
const ICONS = { play: "▶\uFE0E", pause: "❚❚", again: "↻" };

const reels = new Map();
const players = new WeakMap();
let newest = null;

export default function ({ data, parentElement }) {
  if (!players.has(parentElement)) players.set(parentElement, new Player(parentElement));
  newest = players.get(parentElement);
  newest.update(data);
}

export function receive(reel) {
  const isNew = !reels.delete(reel.name);
  reels.set(reel.name, reel);
  if (reels.size > REELS_KEPT) reels.delete(reels.keys().next().value);
  if (isNew) newest?.takeReels();
}

class Player {
  constructor(parent) {
    Object.assign(this, { lastEdit: 0, frame: 0, timer: null, unreported: null });
    this.root = add(parent, "div", { class: "drawn player" });
    const stage = add(this.root, "div", { class: "stage" });
    this.pictures = add(stage, "div", { class: "pictures", role: "group", "aria-label": "The networks' pictures" });
    this.curves = new Curves(stage);
    const bar = add(this.root, "div", { class: "transport" });
    const button = (label, icon, onclick) => Object.assign(add(bar, "button", { "aria-label": label, title: label }, icon), { onclick });
    this.toggle = button("Play", "", () => (this.timer ? this.stopAt(this.frame) : this.play()));
    this.toggle.className = "play";
    button("Step back", "‹", () => this.stopAt(this.frame - 1));
    button("Step forward", "›", () => this.stopAt(this.frame + 1));
    this.scrubber = add(bar, "input", { type: "range", min: 0, "aria-label": "Step" });
    this.scrubber.oninput = () => this.stopAt(this.scrubber.valueAsNumber, SCRUBBED_MS);
    this.scrubber.onpointerup = () => this.unreported && this.stopAt(this.frame);
    this.counter = add(bar, "span", { class: "counter" });
  }

  get last() {
    return this.data.steps.length - 1;
  }

  update(data) {
    const race = data.racers.map((racer) => racer.reel).join();
    const isNewRace = race !== this.race;
    const hasMoved = data.at !== this.at && !isBehind(data.answered, this.lastEdit) && !this.unreported;
    [this.data, this.race] = [data, race];
    if (!isBehind(data.answered, this.lastEdit)) this.focus = data.focus;
    if (isNewRace) this.lineUp();
    if (isNewRace || hasMoved) this.follow(data.at);
    this.takeReels();
  }

  lineUp() {
    const { picture, racers } = this.data;
    this.root.style.setProperty("--pictures", racers.length + 1);
    this.root.classList.toggle("crowded", racers.length > 4);
    this.pictures.replaceChildren();
    const target = add(this.pictures, "div", { class: "tile" });
    add(add(target, "span", { class: "canvas" }), "img", { src: picture, alt: "A sailing boat at sunset" });
    add(target, "b", {}, "The target");
    this.tiles = racers.map((racer) => new Tile(this.pictures, racer, () => this.choose(racer.recipe)));
    this.scrubber.max = this.last;
  }

  // Go where the address says. Without a step there, the race is played from its start.
  follow(at) {
    this.halt();
    this.at = at;
    const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (at !== null) this.frame = this.data.steps.findLastIndex((step) => step <= at);
    else if (isStill) this.frame = this.last;
    else this.play(0);
  }

  takeReels() {
    for (const tile of this.tiles) tile.take(reels.get(tile.racer.reel));
    this.paint();
  }

  get isReady() {
    return this.tiles.every((tile) => tile.reel);
  }

  play(from = this.frame === this.last ? 0 : this.frame) {
    this.halt();
    this.frame = from;
    this.timer = setInterval(() => this.advance(), FRAME_MS);
    this.paint();
  }

  advance() {
    if (!this.root.isConnected) return this.halt();
    if (!this.isReady) return;
    this.frame += 1;
    if (this.frame === this.last) {
      this.halt();
      if (this.at !== null) this.tell(null, { quietly: true });
    }
    this.paint();
  }

  halt() {
    clearInterval(this.timer);
    clearTimeout(this.unreported);
    this.timer = this.unreported = null;
  }

  stopAt(frame, wait = 0) {
    this.halt();
    this.frame = Math.max(0, Math.min(this.last, frame));
    const step = this.data.steps[this.frame];
    if (wait) this.unreported = setTimeout(() => this.stopAt(this.frame), wait);
    else this.tell(step);
    this.paint();
  }

  tell(at, options) {
    this.at = at;
    this.lastEdit = report({ target: this.data.target, at }, options);
  }

  choose(recipe) {
    this.focus = recipe;
    this.lastEdit = report({ target: this.data.target, focus: recipe });
    this.paint();
  }

  paint() {
    const { steps } = this.data;
    const frame = this.isReady ? this.frame : 0;
    for (const tile of this.tiles) tile.paint(frame, tile.racer.recipe === this.focus);
    this.curves.paint(steps, this.tiles, frame, this.focus);
    const [label, icon] = this.timer ? ["Pause", ICONS.pause] : this.frame === this.last ? ["Play again", ICONS.again] : ["Play", ICONS.play];
    if (this.toggle.title !== label || !this.toggle.textContent) Object.assign(this.toggle, { ariaLabel: label, title: label, textContent: icon });
    this.scrubber.value = this.frame;
    this.counter.textContent = this.scrubber.ariaValueText = `step ${steps[frame].toLocaleString("en")}`;
  }
}

class Tile {
  constructor(parent, racer, onclick) {
    this.racer = racer;
    this.root = Object.assign(add(parent, "button", { class: "tile", style: `--colour:${racer.colour}` }), { onclick });
    this.canvas = add(this.root, "span", { class: "canvas" });
    this.strip = add(this.canvas, "img", { src: racer.start.strip, alt: "" });
    this.broken = add(this.canvas, "span", { class: "broken" });
    add(this.root, "b", {}, racer.name);
    const line = add(this.root, "span", { class: "loss" });
    swatch(line, racer);
    this.loss = add(line, "span");
    this.trouble = add(this.root, "small", { class: "warn" });
  }

  take(reel) {
    if (reel && !this.reel) this.strip.src = (this.reel = reel).strip;
  }

  paint(frame, isFocus) {
    const { losses, heights, troubles } = this.reel ?? this.racer.start;
    this.root.ariaPressed = isFocus;
    this.strip.style.objectPosition = `${frame && (100 * frame) / (losses.length - 1)}% 0`;
    this.broken.hidden = heights[frame] !== null;
    this.broken.textContent = this.loss.textContent = losses[frame];
    this.trouble.textContent = troubles?.[frame] ?? "";
  }
}
