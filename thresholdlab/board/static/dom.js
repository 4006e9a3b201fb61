// Text only ever enters the page as text nodes, so users' class names cannot become markup.
export function element(tag, className, attributes = {}, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function swatch(colour, dash = "solid") {
  const node = element("i", `tl-swatch tl-${dash}`);
  node.style.color = colour;
  return node;
}
