const HEADS = ["Column", "Type", "Distribution", "Values", "Missing", "Label in tables and charts"];

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

export function render({ model, el }) {
  const body = make("tbody", {});
  const head = make("thead", {}, make("tr", {}, ...HEADS.map((text) => make("th", { scope: "col" }, text))));
  el.className = "grid summaries";
  el.append(make("table", { ariaLabel: "Summary of each column" }, head, body));

  function row({ name, kind, spark, values, fixes, missing, placeholder }) {
    const sender = (verb) => ({ target }) => model.send_msg([verb, name, target.value]);
    const options = model.kinds.map(([value, text]) => new Option(text, value, false, value === kind));
    const menu = make("select", { className: "compact", ariaLabel: `Type of ${name}`, onchange: sender("type") }, ...options);
    const label = make("input", { className: "compact", ariaLabel: `Label of ${name}`, placeholder, onchange: sender("label") });
    const about = make("td", { innerHTML: values });
    const buttons = fixes.map((value) => make("button", { className: "button small", value, onclick: sender("fix") }, value));
    if (fixes.length) about.append(make("div", { className: "row" }, ...buttons));
    const gaps = make("td", { className: missing ? "gaps" : "gaps none" }, missing || "–");
    const cells = [make("td", {}, kind ? menu : "Derived"), make("td", { innerHTML: spark }), about, gaps];
    return make("tr", {}, make("th", { scope: "row" }, name), ...cells, make("td", {}, label));
  }

  function showLabels() {
    body.querySelectorAll("input").forEach((input, place) => {
      if (!input.matches(":focus") || input.value === input.shown) input.value = model.labels[place] ?? "";
      input.shown = model.labels[place];
    });
  }

  function showRows() {
    const focused = body.querySelector(":focus")?.ariaLabel;
    model.rows.forEach((each, place) => {
      const [key, old] = [JSON.stringify(each), body.children[place]];
      if (old?.key !== key) body[old ? "replaceChild" : "appendChild"](Object.assign(row(each), { key }), old);
    });
    while (body.children.length > model.rows.length) body.lastChild.remove();
    if (focused) [...body.querySelectorAll(".compact")].find((each) => each.ariaLabel === focused)?.focus();
    showLabels();
  }

  model.on("rows", showRows);
  model.on("labels", showLabels);
  // Python may refuse a type, and then the menu must go back to the one in force.
  model.on("msg:custom", () => {
    for (const [place, { children }] of [...body.children].entries()) children[1].firstChild.value = model.rows[place].kind;
  });
  showRows();
}
