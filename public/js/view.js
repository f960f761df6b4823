// Draws the Panel document that the "ui" worker holds, and keeps the two in step.

let bokehDocument;
let bokehViews = [];
let applyingPatch = false;

// Steps run in the order sent, the first only once the page can draw.
const canDraw = Promise.withResolvers();
let drawing = canDraw.promise;

function inTurn(step) {
  return (...args) => {
    const done = drawing.then(() => step(...args));
    drawing = done.catch(() => {});
    return done;
  };
}

async function loadBokeh() {
  const src = scriptUrl(await asset("panel.js"));
  await new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
  patchPanesInPlace();
}

const rendered = Promise.withResolvers();

async function render(documents, itemsJson) {
  const items = JSON.parse(itemsJson);
  for (const id of items[0].root_ids) {
    items[0].roots[id] = byId("app").appendChild(document.createElement("div"));
  }
  const [views] = await Bokeh.embed.embed_items(JSON.parse(documents), items);
  bokehViews = [...views.roots];
  bokehDocument = bokehViews[0].model.document;
  bokehDocument.on_change((event) => {
    if (!applyingPatch) notify("ui", "patch", bokehDocument.create_json_patch([event]));
  }, false);
}

function applyPatch(patch, buffers) {
  const restoreFocus = rememberFocus();
  applyingPatch = true;
  try {
    bokehDocument.apply_json_patch(patch, buffers);
  } finally {
    applyingPatch = false;
  }
  restoreFocus();
  setTimeout(restoreFocus);
}

// If a redraw has to replace the element that has the focus, its twin gets it.
function rememberFocus() {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  const scope = focused?.getRootNode();
  const selector = ["id", "data-action", "data-value"]
    .filter((name) => focused?.hasAttribute(name))
    .map((name) => `[${name}="${CSS.escape(focused.getAttribute(name))}"]`)
    .join("");
  const caret = focused?.selectionStart;
  return () => {
    if (!selector || focused.isConnected || document.activeElement !== document.body) return;
    const twin = scope.querySelector(focused.type === "radio" ? `${selector}:checked` : selector);
    twin?.focus({ preventScroll: true });
    if (typeof caret === "number") twin?.setSelectionRange?.(caret, caret);
  };
}

async function drawn() {
  await new Promise((resolve) => setTimeout(resolve));
  await Promise.all(bokehViews.map((view) => view.ready));
}

// A state is shown only once everything sent before it is on the page.
let latestState = "ready";

async function setState(state) {
  await drawn();
  latestState = state;
  showState();
}

// A button with data-busy makes the page busy as it is pressed, so that an earlier "done" is never taken for its own.
function showState() {
  if (!byId("app").inert && !unanswered.some((action) => action.startsWork)) root.dataset.state = latestState;
}

function actionAnswered() {
  patchPane(unanswered.shift().pane);
  showState();
}

async function reveal(selector) {
  await drawn();
  const element = findEverywhere(selector);
  if (!element) return;
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > 0.8 * innerHeight) element.scrollIntoView({ block: "start" });
  // Someone who has gone on to fill in a field keeps their place.
  if (!findEverywhere(`:is(${CONTROLS}):focus`)) element.focus({ preventScroll: true });
}

Object.assign(services, {
  render: inTurn((...args) => render(...args).then(rendered.resolve, rendered.reject)),
  patch: inTurn(applyPatch),
  actionAnswered: inTurn(actionAnswered),
  setState: inTurn(setState),
  reveal: inTurn(reveal),
});
