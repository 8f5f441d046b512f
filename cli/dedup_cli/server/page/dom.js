// Builds elements. A string always becomes a text node, so a question is never markup.

export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

// Calls back once typing pauses, and never with an input method's unfinished syllables.
export function textBox(label, value, onText) {
  let timer;
  const typed = (event) => {
    clearTimeout(timer);
    if (!event.isComposing) timer = setTimeout(() => onText(box.value.trim()), 150);
  };
  const box = h("input", {
    type: "search",
    value,
    maxlength: 2000,
    placeholder: label,
    "aria-label": label,
    oninput: typed,
    oncompositionstart: () => clearTimeout(timer),
    oncompositionend: typed,
  });
  return box;
}
