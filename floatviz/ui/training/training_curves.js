// The loss curves of a race, as far as the playback has come. Heights arrive as powers of ten.

const MARGIN = { left: 40, right: 12, top: 18, bottom: 20 };
const MOST_ABOVE_START = 1; // a run that blows up leaves through the top
const TICKS = 4;

function draw(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

const pen = ({ colour, dash }) => ({ stroke: colour, "stroke-dasharray": dash });

export function swatch(parent, racer) {
  draw(draw(parent, "svg", { viewBox: "0 0 22 6", "aria-hidden": true }), "path", { d: "M1 3H21", ...pen(racer) });
}

export class Curves {
  constructor(parent) {
    const frame = parent.appendChild(Object.assign(document.createElement("div"), { className: "curves" }));
    this.root = draw(frame, "svg", { role: "img", "aria-label": "Each network's loss, step by step" });
    new ResizeObserver(() => this.painted && this.paint(...this.painted)).observe(frame);
  }

  paint(steps, tiles, frame, focus) {
    this.painted = [steps, tiles, frame, focus];
    // Drawn in units of the type's size, so that it grows in presenter mode.
    const box = this.root.getBoundingClientRect();
    const zoom = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
    const [width, height] = [box.width / zoom, box.height / zoom];
    const [right, floor] = [width - MARGIN.right, height - MARGIN.bottom];
    const runs = tiles.map(({ racer, reel }) => ({ racer, heights: (reel ?? racer.start).heights }));
    const [low, high] = range(runs);
    const x = (step) => MARGIN.left + ((right - MARGIN.left) * step) / steps.at(-1);
    const y = (power) => floor - ((floor - MARGIN.top) * (Math.min(power, high) - low)) / (high - low);

    this.root.replaceChildren();
    this.root.setAttribute("viewBox", `0 0 ${width} ${height}`);
    draw(this.root, "text", { x: 0, y: 10 }, "loss");
    draw(this.root, "path", { class: "rule", d: `M${MARGIN.left} ${MARGIN.top}V${floor}H${right}` });
    const every = Math.ceil((high - low) / TICKS);
    for (let power = Math.ceil(low); power <= high; power += every) {
      draw(this.root, "path", { class: "rule", d: `M${MARGIN.left} ${y(power)}H${right}` });
      draw(this.root, "text", { x: MARGIN.left - 5, y: y(power) + 4, "text-anchor": "end" }, tickText(power));
    }
    draw(this.root, "text", { x: MARGIN.left, y: height - 4 }, "0");
    draw(this.root, "text", { x: right, y: height - 4, "text-anchor": "end" }, `step ${steps.at(-1).toLocaleString("en")}`);

    // The thick curve comes first, so that it hides none that runs along it.
    const isFocus = ({ racer }) => racer.recipe === focus;
    for (const run of [...runs.filter(isFocus), ...runs.filter((other) => !isFocus(other))]) {
      const { racer, heights } = run;
      const points = heights.slice(0, frame + 1).flatMap((power, n) => (power === null ? [] : [[x(steps[n]), y(power)]]));
      if (!points.length) continue;
      const [headX, headY] = points.at(-1);
      draw(this.root, "polyline", { points: points.join(" "), class: isFocus(run) ? "focus" : "", ...pen(racer) });
      if (heights[frame] === null) draw(this.root, "path", { d: `M${headX - 5} ${headY - 5}l10 10m0 -10l-10 10`, stroke: racer.colour });
      else draw(this.root, "circle", { cx: headX, cy: headY, r: 4, fill: racer.colour });
    }
  }
}

// The lowest and highest power of ten to show. At least two whole ones lie within them.
function range(runs) {
  const known = (heights) => heights.filter((power) => power !== null);
  const all = known(runs.flatMap((run) => run.heights));
  if (!all.length) return [-2, 0];
  const ceiling = Math.max(...known(runs.map((run) => run.heights[0])), Math.min(...all)) + MOST_ABOVE_START;
  let [low, high] = [Math.min(...all) - 0.1, Math.min(Math.max(...all), ceiling) + 0.05];
  while (Math.floor(high) - Math.ceil(low) < 1) {
    const [below, above] = [Math.ceil(low) - 1, Math.floor(high) + 1];
    if (low - below < above - high) low = below;
    else high = above;
  }
  return [low, high];
}

const tickText = (power) => (Math.abs(power) <= 3 ? String(Number(`1e${power}`)) : `1e${power}`);
