export function render({ model, el }) {
  el.className = "menus";

  function addMenu() {
    const place = model.start + el.children.length;
    el.insertAdjacentHTML("beforeend", `<div class="field"><label for="m${place}"></label><select id="m${place}"></select></div>`);
    const [label, menu] = el.lastChild.children;
    label.textContent = place ? `${model.label} (${place + 1})` : model.label;
    menu.onchange = () => (model.value = [...new Set(model.value.toSpliced(place, 1, menu.value))].filter(Boolean));
    if (place > model.start || !model.hint) return;
    menu.setAttribute("aria-describedby", "hint");
    menu.after(Object.assign(document.createElement("p"), { id: "hint", className: "hint", textContent: model.hint }));
  }

  function show() {
    const entries = [...model.value.slice(model.start), ""];
    while (el.children.length > entries.length) el.lastChild.remove();
    while (el.children.length < entries.length) addMenu();
    el.querySelectorAll("select").forEach((menu, place) => {
      if (menu.items !== model.items) {
        menu.replaceChildren(new Option("None", ""), ...model.items.map(([value, text]) => new Option(text, value)));
      }
      Object.assign(menu, { items: model.items, value: entries[place] });
    });
  }

  model.on(["items", "value"], show);
  show();
}
