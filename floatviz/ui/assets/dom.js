// What the scripts that paint have in common.

export function add(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// The markup comes escaped from ui/markup.py. Leaving it alone when unchanged keeps the focus.
export function fill(element, markup) {
  if (element.markup !== markup) element.innerHTML = element.markup = markup;
}
