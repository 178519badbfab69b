// Paints bits and reports edits. Bits are a string of 0s and 1s; what they mean is Python's job.
//
// An edit is painted at once. Until the server has answered it, the server's bits for that row are
// older than ours and are ignored. An edit says what was done, not what the row then showed, so it
// stays right when it follows another that has not been answered.

import { SELECTORS } from "./constants.js";
import { add, fill } from "./dom.js";
import { isBehind, report } from "./edits.js";

const strips = new WeakMap();

export default function ({ data, parentElement }) {
  if (!strips.has(parentElement)) strips.set(parentElement, new Strip(parentElement));
  strips.get(parentElement).update(data);
}

class Strip {
  constructor(parent) {
    this.root = add(parent, "div", { class: "strip" });
    this.finding = add(this.root, "div", { "aria-live": "polite" });
    this.body = add(this.root, "div", { class: "rows" });
    this.legend = add(this.root, "div", { class: "legend" });
  }

  update(data) {
    this.target = data.target;
    const formats = data.rows.map((row) => row.format).join();
    if (formats !== this.formats) {
      this.formats = formats;
      this.body.replaceChildren();
      this.body.style.setProperty("--exponent-columns", data.exponentColumns);
      this.body.style.setProperty("--fraction-columns", data.fractionColumns);
      this.rows = data.rows.map((row) => new Row(this, row));
    }
    const cells = this.editedRow?.cells;
    const held = cells?.matches(":hover") && cells;
    const top = held && held.getBoundingClientRect().top;
    fill(this.finding, data.finding);
    fill(this.legend, data.legend);
    this.rows.forEach((row, place) => {
      const behind = isBehind(data.answered, row.lastEdit);
      row.update(data.rows[place], behind, row === this.editedRow && !behind && data.refusal);
    });
    this.body.style.paddingTop = "";
    if (held) this.hold(held, top);
  }

  // Notes come and go above a row. Its bits must stay under the pointer, or the next click misses.
  hold(cells, top) {
    const moved = () => cells.getBoundingClientRect().top - top;
    this.root.closest(SELECTORS.scroller)?.scrollBy(0, moved());
    this.body.style.paddingTop = `${Math.max(0, -moved())}px`;
  }

  send(row, edit) {
    row.lastEdit = report({ ...edit, format: row.format, target: this.target });
    this.editedRow = row;
  }
}

class Row {
  constructor(strip, { format, chip, fields }) {
    Object.assign(this, { strip, format, lastEdit: 0, buttons: [], inputs: {}, steppers: {} });
    const root = add(strip.body, "section", { role: "group", "aria-label": format });
    const head = add(root, "div", { class: "head" });
    fill(add(head, "span", { class: "name" }), chip);
    this.addInput(head, "decimal", "prints as", (decimal) => ({ decimal }));
    this.addInput(head, "hex", "hex", (code) => ({ code }));
    this.addStepper(head, -1, "previous", "−");
    this.addStepper(head, 1, "next", "+");
    this.summary = add(head, "div", { class: "summary" });
    this.refusal = add(root, "p", { class: "problem", role: "alert", hidden: "" });
    this.cells = add(root, "div", { class: "cells" });
    this.addBits(this.cells, fields);
    this.details = add(root, "div");
  }

  addInput(head, kind, caption, toEdit) {
    const label = add(head, "label", { class: kind }, caption);
    const input = add(label, "input", { type: "text", "aria-label": `${this.format} ${kind}`, spellcheck: false });
    input.oninput = () => (input.typing = true);
    input.onblur = () => (input.typing = false);
    input.onchange = () => {
      input.typing = false;
      this.lastInput = input;
      this.strip.send(this, toEdit(input.value));
    };
    this.inputs[kind] = input;
  }

  addStepper(head, direction, name, symbol) {
    const label = `${this.format} ${name} value`;
    const button = add(head, "button", { class: "step", "aria-label": label, title: label }, symbol);
    button.onclick = () => this.strip.send(this, { step: direction });
    this.steppers[direction] = button;
  }

  addBits(cells, fields) {
    let index = fields.reduce((width, [, count]) => width + count, 0);
    for (const [field, count] of fields) {
      const group = add(cells, "div", { class: `field ${field}`, "data-name": field });
      for (let n = 0; n < count; n++) {
        const label = `${this.format} bit ${--index}, ${field}`;
        const tabindex = this.buttons.length ? -1 : 0;
        this.buttons.push(add(group, "button", { "aria-label": label, title: label, tabindex }));
      }
    }
    this.dropped = add(cells.lastChild, "span", { class: "lost", "aria-hidden": true });
    cells.onpointerdown = (event) => this.press(event);
    cells.onpointermove = (event) => this.drag(event);
    cells.onclick = (event) => this.click(event);
    cells.onkeydown = (event) => this.key(event);
  }

  update(row, behind, refusal) {
    fill(this.summary, row.summary);
    fill(this.details, row.details);
    this.refusal.hidden = !refusal;
    this.refusal.textContent = refusal || "";
    for (const [kind, input] of Object.entries(this.inputs)) {
      const keepsText = input.typing || ((refusal || behind) && input === this.lastInput);
      if (!keepsText) input.value = row[kind];
    }
    if (behind) return;
    if (!refusal) this.lastInput = null;
    for (const [direction, button] of Object.entries(this.steppers)) {
      button.setAttribute("aria-disabled", !row.canStep[direction]);
    }
    this.paint(row.bits, row.changed, row.dropped);
  }

  paint(bits, changed = "", dropped = "") {
    this.bits = bits.padEnd(this.buttons.length, "0");
    this.buttons.forEach((button, place) => {
      const bit = bits[place] ?? "·";
      if (button.textContent !== bit) {
        button.textContent = bit;
        button.setAttribute("aria-pressed", bit === "1");
      }
      button.classList.toggle("changed", changed[place] === "1");
    });
    fill(this.dropped, [...dropped].map((bit) => `<i>${bit}</i>`).join(""));
  }

  set(first, last, bit) {
    const [low, high] = [Math.min(first, last), Math.max(first, last) + 1];
    const bits = this.bits.slice(0, low) + bit.repeat(high - low) + this.bits.slice(high);
    if (bits === this.bits) return;
    this.paint(bits);
    this.strip.send(this, { start: low, end: high, bit });
  }

  flipped(place) {
    return this.bits[place] === "1" ? "0" : "1";
  }

  press(event) {
    const start = this.buttons.indexOf(event.target);
    this.stroke = start < 0 || event.button ? null : { start, bit: this.flipped(start) };
    // A finger may only be starting to scroll, so it waits for the click or a sideways drag.
    if (this.stroke && event.pointerType !== "touch") this.set(start, start, this.stroke.bit);
  }

  drag(event) {
    if (!event.buttons) this.stroke = null;
    if (!this.stroke) return;
    const place = this.buttons.indexOf(document.elementFromPoint(event.clientX, event.clientY));
    if (place >= 0 && place !== this.stroke.start) this.set(this.stroke.start, place, this.stroke.bit);
  }

  click(event) {
    const place = this.buttons.indexOf(event.target);
    if (place < 0) return;
    if (event.detail === 0) this.set(place, place, this.flipped(place)); // no pointer was used
    else if (this.stroke) this.set(place, place, this.stroke.bit);
    // After a pointer's click, a lesson's arrow keys should still turn the page.
    if (event.detail && document.querySelector("a[data-step]")) event.target.blur();
    else this.focus(place);
  }

  key(event) {
    const place = this.buttons.indexOf(event.target);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const moves = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: Infinity };
    const rows = this.strip.rows;
    const otherRow = rows[rows.indexOf(this) + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    if (event.key === "0" || event.key === "1") {
      this.set(place, place, event.key);
      this.focus(place + 1);
    } else if (event.key in moves) this.focus(moves[event.key]);
    else if (otherRow) otherRow.focus(place);
    else return;
    event.preventDefault();
  }

  // One tab stop a row: the arrows move within it.
  focus(place) {
    const target = this.buttons[Math.max(0, Math.min(place, this.buttons.length - 1))];
    for (const button of this.buttons) button.tabIndex = button === target ? 0 : -1;
    target.focus();
  }
}
