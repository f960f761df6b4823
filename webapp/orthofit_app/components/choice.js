const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

export function render({ model, el }) {
  const isRadio = model.look === "radio";
  const box = make(isRadio ? "fieldset" : model.look === "tabs" ? "nav" : "div", { className: `${model.look}-list` });
  const legend = make("legend", {});
  const controls = new Map();
  if (model.look === "pills") box.role = "group";

  function control(value) {
    const choose = () => (model.value = value);
    if (!isRadio) return make("button", { className: model.look === "tabs" ? "tab" : "button small", onclick: choose });
    const radio = make("input", { type: "radio", name: "choice", value, onchange: choose });
    return make("label", { className: "choice" }, radio, make("span", {}));
  }

  function show() {
    if (isRadio) Object.assign(legend, { textContent: model.label });
    else box.ariaLabel = model.label;
    box.disabled = model.locked;
    const wanted = model.items.map(([value, text, title]) => {
      if (!controls.has(value)) controls.set(value, control(value));
      const element = Object.assign(controls.get(value), { title });
      const caption = isRadio ? element.lastChild : element;
      if (caption.firstChild?.data !== text || isRadio) caption.textContent = text;
      if (isRadio) element.firstChild.checked = value === model.value;
      else element.setAttribute(model.look === "tabs" ? "aria-current" : "aria-pressed", value === model.value);
      if (element.classList.toggle("right", value === model.answer)) caption.append(make("strong", {}, "Answer"));
      return element;
    });
    if (isRadio) wanted.unshift(legend);
    if (wanted.length !== box.children.length || wanted.some((each, place) => box.children[place] !== each)) {
      box.replaceChildren(...wanted);
    }
  }

  model.on(["items", "value", "label", "locked", "answer"], show);
  show();
  el.append(box);
}
