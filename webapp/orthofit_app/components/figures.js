const WIDTHS = [720, 520, 340];
const REACH = 40; // pixels from the pointer to the nearest reading
const ROW_REACH = 14; // within this, a point that names its row wins
const STEPS = { ArrowRight: 1, ArrowLeft: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity };
const figures = new Intl.NumberFormat("en-GB", { maximumSignificantDigits: 6 });
const written = (value) => (typeof value === "number" ? figures.format(value).replace("-", "−") : value);

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const button = (text, css, onclick) => make("button", { className: `button small ${css}`, onclick }, text);

// Shows the exact values nearest the pointer, or where the arrow keys lead. `series` is what render.readings wrote.
function probe(plot, series, leaveOut) {
  const svg = plot.firstChild;
  const ring = make("span", { className: "ring", hidden: true });
  const tip = make("div", { className: "tip", role: "status" });
  const scale = () => svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
  let current = null;
  plot.append(ring, tip);

  function show(reading) {
    if (String(reading) === String(current)) return;
    current = reading;
    ring.hidden = !reading;
    tip.replaceChildren();
    if (!reading) return;
    const [{ label, x, y, names, values, tips, rows }, at] = [series[reading[0]], reading[1]];
    const heading = tips[at] || label;
    if (heading) tip.append(make("strong", {}, heading));
    names.forEach((name, place) => tip.append(make("p", {}, `${name}: `, make("b", {}, written(values[place][at])))));
    const offer = rows[at] && leaveOut(rows[at]);
    if (offer) tip.append(offer);
    tip.classList.toggle("offering", Boolean(offer));
    const [left, top] = [x[at] * scale(), y[at] * scale()];
    Object.assign(ring.style, { left: `${left}px`, top: `${top}px` });
    const above = top > tip.offsetHeight + 10;
    tip.style.left = `${Math.max(0, Math.min(left - tip.offsetWidth / 2, plot.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${above ? top - tip.offsetHeight - 9 : top + 9}px`;
  }

  function nearest({ clientX, clientY }) {
    const [box, factor] = [svg.getBoundingClientRect(), scale()];
    let [best, least] = [null, REACH];
    series.forEach(({ x, y, rows }, which) =>
      x.forEach((_, at) => {
        let distance = Math.hypot(box.left + x[at] * factor - clientX, box.top + y[at] * factor - clientY);
        if (rows[at] && distance < ROW_REACH) distance -= ROW_REACH;
        if (distance < least) [best, least] = [[which, at], distance];
      }),
    );
    return best;
  }

  function step(key) {
    const [which, at] = current ?? [0, 0];
    const turn = current && { ArrowDown: 1, ArrowUp: series.length - 1 }[key];
    const next = turn ? (which + turn) % series.length : which;
    return [next, Math.max(0, Math.min(at + ((current && STEPS[key]) || 0), series[next].x.length - 1))];
  }

  plot.onpointermove = plot.onpointerdown = (event) => tip.contains(event.target) || show(nearest(event));
  plot.onpointerleave = ({ pointerType }) => pointerType === "touch" || show(null);
  plot.onblur = ({ relatedTarget }) => tip.contains(relatedTarget) || tip.matches(":hover") || show(null);
  plot.onkeydown = (event) => {
    if (event.key === "Escape") show(null);
    if (!series.length || !(event.key in STEPS || event.key.startsWith("Arrow"))) return;
    event.preventDefault();
    plot.focus();
    show(step(event.key));
  };
}

export function render({ model, el, view }) {
  el.className = "figures";
  const watcher = new ResizeObserver(measure);

  function measure() {
    const width = el.querySelector(".plot")?.clientWidth;
    if (width) model.room = WIDTHS.find((each) => width >= 0.9 * each) ?? WIDTHS.at(-1);
    for (const table of el.querySelectorAll(".of-table")) {
      table.closest(".table").classList.toggle("cut", table.scrollWidth > table.clientWidth + 1);
    }
  }

  function chart(place) {
    const saves = ["svg", "png"].map((form) => button(form.toUpperCase(), "quiet", () => model.send_msg(["save", place, form])));
    const [title, tools] = [make("span", {}), make("div", { className: "tools", role: "group" }, ...saves)];
    const plot = make("div", { className: "plot", tabIndex: 0, role: "application" });
    const leaveOut = (row) =>
      model.rows_can_go && button(`Leave out row ${row}`, "", () => model.send_msg(["leave out", place, row]));
    const figure = make("figure", { className: "chart" }, make("figcaption", {}, title, tools), plot);
    figure.fill = (block) => {
      title.textContent = block.title;
      tools.ariaLabel = `Download the chart: ${block.title}`;
      plot.ariaLabel = `${block.title}. The arrow keys read its values.`;
      plot.innerHTML = block.html;
      probe(plot, JSON.parse(block.readings), leaveOut);
    };
    return figure;
  }

  function table(place, prominent) {
    const each = (verb, formats) =>
      formats.map(([form, label]) => {
        const css = verb === "Copy" ? (form === "word" ? "copies copies-html" : "copies") : "";
        return button(`${verb} ${label}`, css, () => model.send_msg([verb.toLowerCase(), place, form]));
      });
    const direct = prominent ? 2 : 0;
    const rows = [each("Copy", model.formats), each("Download", model.formats.slice(direct))];
    const summary = make("summary", {}, prominent ? "Copy, and other formats" : "Copy or download");
    const menu = make("details", { className: "formats" }, summary, ...rows.map((row) => make("div", { className: "row" }, ...row)));
    const tools = make("div", { className: "table-tools" }, ...each("Download", model.formats.slice(0, direct)), menu);
    const content = make("div", {});
    const cue = make("p", { className: "cue", ariaHidden: "true" }, "Scroll sideways for more →");
    const below = make("p", { className: "cue below", ariaHidden: "true" });
    const box = make("div", { className: "table" }, cue, below, content, tools);
    box.fill = ({ html, long }) => {
      content.innerHTML = html;
      below.textContent = long;
      box.classList.toggle("long", Boolean(long));
    };
    return box;
  }

  function text() {
    const paragraph = make("p", { className: "reading" });
    paragraph.fill = ({ html }) => (paragraph.innerHTML = html);
    return paragraph;
  }

  // A block keeps its buttons and its open menu when its contents change.
  function show() {
    model.blocks.forEach((block, place) => {
      const old = el.children[place];
      if (old?.kind !== block.kind) {
        const made = block.kind === "chart" ? chart(place) : block.kind === "text" ? text() : table(place, block.kind === "main table");
        el[old ? "replaceChild" : "appendChild"](Object.assign(made, { kind: block.kind }), old);
      }
      const element = el.children[place];
      if (element.html !== block.html) Object.assign(element, { html: block.html }).fill(block);
    });
    while (el.children.length > model.blocks.length) el.lastChild.remove();
    view.el.hidden = !model.blocks.length;
    requestAnimationFrame(measure);
  }

  watcher.observe(el);
  model.on("remove", () => watcher.disconnect());
  model.on("blocks", show);
  show();
}
