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
  // Panel loads a JSComponent through es-module-shims, unless the page has an `importShim`. Ours import nothing.
  self.importShim = Object.assign((url) => import(url), { addImportMap() {} });
  const src = scriptUrl(await asset("panel.js"));
  await new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

const rendered = Promise.withResolvers();

// The person's changes that Python has yet to hear of, and how many it has yet to answer.
const unheard = [];
let unanswered = 0;

function sendChange(event) {
  if (applyingPatch || event.sync === false) return;
  unheard.push(`${event.model?.id} ${event.attr}`);
  unanswered += 1;
  bokehDocument.create_json_patch([]); // Or Bokeh would send back, whole, the models that it got in patches.
  notify("ui", "patch", bokehDocument.create_json_patch([event]));
}

async function render(documents, itemsJson) {
  const items = JSON.parse(itemsJson);
  for (const id of items[0].root_ids) {
    items[0].roots[id] = byId("app").appendChild(document.createElement("div"));
  }
  const [views] = await Bokeh.embed.embed_items(JSON.parse(documents), items);
  bokehViews = [...views.roots];
  bokehDocument = bokehViews[0].model.document;
  bokehDocument.on_change(sendChange, false);
}

// When two changes to one property cross, the person's wins at both ends. Otherwise each end would keep the other's.
function applyPatch(patch, buffers) {
  const events = patch.events.filter(({ model, attr }) => !(attr && unheard.includes(`${model.id} ${attr}`)));
  applyingPatch = true;
  try {
    bokehDocument.apply_json_patch({ ...patch, events }, buffers);
  } finally {
    applyingPatch = false;
  }
}

async function drawn() {
  await new Promise((resolve) => setTimeout(resolve));
  await Promise.all(bokehViews.map((view) => view.ready));
}

// A state is shown only once everything sent before it is on the page.
let latestState = "ready";
let workStarted = false;

function showState() {
  workStarted &&= unanswered > 0;
  if (!byId("app").inert && !workStarted) root.dataset.state = latestState;
}

async function setState(state) {
  await drawn();
  latestState = state;
  showState();
}

// Such a button makes the page busy as it is pressed, so that an earlier "done" is never taken for its own.
addEventListener("click", (event) => {
  if (!(closest(event, "button") && closest(event, ".starts-work"))) return;
  workStarted = true;
  root.dataset.state = "busy";
});

Object.assign(services, {
  render: inTurn((...args) => render(...args).then(rendered.resolve, rendered.reject)),
  patch: inTurn(applyPatch),
  heard: inTurn(() => void unheard.shift()),
  answered: inTurn(() => ((unanswered -= 1), showState())),
  setState: inTurn(setState),
  reveal: inTurn((selector) => drawn().then(() => reveal(selector))),
});
