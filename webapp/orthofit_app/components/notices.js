export function render({ model, el, view }) {
  el.className = "notices";

  function notice({ css, html, alert, buttons }) {
    const box = Object.assign(document.createElement("div"), { className: css, innerHTML: html });
    const row = Object.assign(document.createElement("div"), { className: "row" });
    for (const [label, css, name, detail] of buttons) {
      const button = Object.assign(document.createElement("button"), { className: `button small ${css}` });
      Object.assign(button, { textContent: label, ariaLabel: name || null, onclick: () => model.send_msg([html, label]) });
      if (detail) button.append(" ", Object.assign(document.createElement("span"), { textContent: detail }));
      row.append(button);
    }
    if (buttons.length) box.append(row);
    if (alert) box.role = "alert";
    return box;
  }

  // Those that stay are left in place: an alert is then not read out twice, and a button keeps the focus.
  function show() {
    const keys = model.items.map((item) => JSON.stringify(item));
    for (const box of [...el.children]) if (!keys.includes(box.key)) box.remove();
    keys.forEach((key, place) => {
      if (el.children[place]?.key === key) return;
      el.insertBefore(Object.assign(notice(model.items[place]), { key }), el.children[place]);
    });
    while (el.children.length > keys.length) el.lastChild.remove();
    view.el.hidden = !keys.length;
  }

  model.on("items", show);
  show();
}
