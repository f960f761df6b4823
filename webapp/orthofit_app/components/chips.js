export function render({ model, el }) {
  el.role = "group";
  el.className = "chips";
  let boxes = [];
  let lastTicked = null;

  function tick(event, box) {
    const ends = [boxes.indexOf(box), boxes.findIndex((each) => each.value === lastTicked)];
    const range = event.shiftKey && ends[1] >= 0 ? boxes.slice(Math.min(...ends), Math.max(...ends) + 1) : [box];
    const chosen = new Set(model.value);
    const on = box.checked;
    for (const { value } of range) on ? chosen.add(value) : chosen.delete(value);
    lastTicked = box.value;
    model.value = [...chosen];
  }

  function chip([value, text, title]) {
    const label = Object.assign(document.createElement("label"), { className: "chip", title });
    const box = Object.assign(document.createElement("input"), { type: "checkbox", value });
    box.onclick = (event) => tick(event, box);
    label.append(box, text);
    return label;
  }

  function showValue() {
    const chosen = new Set(model.value);
    for (const box of boxes) box.checked = chosen.has(box.value);
  }

  // Chips that stay are left in place, so that none loses the focus or a click that has begun.
  function showItems() {
    el.ariaLabel = model.label;
    const wanted = new Set(model.items.map(String));
    for (const label of [...el.children]) if (!wanted.has(label.key)) label.remove();
    model.items.forEach((item, place) => {
      const key = String(item);
      if (el.children[place]?.key !== key) el.insertBefore(Object.assign(chip(item), { key }), el.children[place]);
    });
    while (el.children.length > model.items.length) el.lastChild.remove();
    boxes = [...el.querySelectorAll("input")];
    showValue();
  }

  model.on("items", showItems);
  model.on("value", showValue);
  showItems();
}
