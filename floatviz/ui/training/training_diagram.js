// The training step's boxes, from ui/training/diagram.py. It reports each menu that is changed.

import { add } from "./dom.js";
import { isBehind, report } from "./edits.js";

const OTHER = "other";

const diagrams = new WeakMap();

export default function ({ data, parentElement }) {
  if (!diagrams.has(parentElement)) diagrams.set(parentElement, new Diagram(parentElement, data));
  diagrams.get(parentElement).update(data);
}

class Diagram {
  constructor(parent, { boxes }) {
    this.lastEdit = 0;
    const list = add(add(parent, "div", { class: "drawn step-diagram" }), "ol", { "aria-label": "The training step" });
    this.boxes = boxes.map(({ title, job, menus }) => {
      const root = add(list, "li");
      add(root, "b", {}, title);
      add(root, "small", { class: "muted" }, job);
      return { root, menus: menus.map((menu) => this.addMenu(root, menu)), count: add(root, "small", { class: "count" }) };
    });
  }

  // A menu with an example also takes what is typed, in a box that its last choice opens.
  addMenu(parent, { box, label, example }) {
    const send = (setting) => (this.lastEdit = report({ target: this.target, box, setting }));
    const menu = add(parent, "select", { "aria-label": label });
    menu.onchange = () => {
      if (menu.typed) menu.typed.hidden = menu.value !== OTHER;
      if (menu.value === OTHER) menu.typed.focus();
      else send(menu.value);
    };
    if (example) {
      menu.typed = add(parent, "input", { hidden: "", placeholder: example, autocapitalize: "off", "aria-label": `${label}, typed` });
      menu.typed.onchange = () => {
        const setting = menu.typed.value.trim();
        Object.assign(menu.typed, { value: "", hidden: true });
        menu.focus();
        if (setting) send(setting);
      };
    }
    return menu;
  }

  update({ target, answered, boxes }) {
    this.target = target;
    if (isBehind(answered, this.lastEdit)) return;
    boxes.forEach(({ colour, menus, count, isBlamed }, place) => {
      const box = this.boxes[place];
      box.root.style.setProperty("--colour", colour);
      box.root.classList.toggle("blamed", isBlamed);
      box.count.textContent = isBlamed ? `⚠\uFE0E ${count || "holds the run back"}` : count;
      menus.forEach((menu, n) => fillMenu(box.menus[n], menu));
    });
  }
}

function fillMenu(menu, { choices, chosen, example }) {
  if (menu.typed === document.activeElement) return;
  if (menu.listed !== String(choices)) {
    menu.listed = String(choices);
    const all = example ? [...choices, [OTHER, "other…"]] : choices;
    menu.replaceChildren(...all.map(([value, text]) => new Option(text, value)));
  }
  menu.value = chosen;
  if (menu.typed) menu.typed.hidden = true;
}
