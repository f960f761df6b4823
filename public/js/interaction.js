// Clicks, changes, drops and styles, across the shadow root that Bokeh gives every component.

const appStyles = new CSSStyleSheet();
appStyles.replaceSync(byId("app-styles").textContent);

const attachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const shadow = attachShadow.call(this, options);
  shadow.adoptedStyleSheets = [appStyles];
  shadow.addEventListener("change", onEntry); // Unlike clicks, changes do not leave a shadow root.
  return shadow;
};

const CONTROLS = "input, select, textarea";
const closest = (event, selector) => event.composedPath().find((node) => node.matches?.(selector));

function findEverywhere(selector, scope = document) {
  let found = scope.querySelector(selector);
  for (const { shadowRoot } of scope.querySelectorAll("*")) {
    found ??= shadowRoot && findEverywhere(selector, shadowRoot);
  }
  return found;
}

function entryOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "select-multiple") return [...control.selectedOptions].map((option) => option.value);
  return control.value;
}

let shiftHeld = false;
// Actions that Python has yet to answer, oldest first. What it sent before hearing of them is out of date.
const unanswered = [];

function sendAction(element, entry) {
  const { action: name, value = "" } = element.dataset;
  const startsWork = "busy" in element.dataset;
  if (startsWork) root.dataset.state = "busy";
  unanswered.push({ pane: entry === null ? null : element.getRootNode(), startsWork });
  notify("ui", "action", JSON.stringify({ name, value, entry, shift: shiftHeld }));
}

// A control with data-live reports every keystroke; any other, only finished changes.
function onEntry(event) {
  const [control] = event.composedPath();
  if (!control.matches("[data-action]")) return;
  if ((event.type === "input") === ("live" in control.dataset)) sendAction(control, entryOf(control));
}

function onClick(event) {
  shiftHeld = event.shiftKey;
  const element = closest(event, "[data-action], [data-pick], [data-shell]");
  if (!element || element.matches(`${CONTROLS}, [aria-disabled="true"]`)) return;
  if (element.matches("a")) event.preventDefault();
  if ("pick" in element.dataset) Object.assign(byId("file-input"), { accept: element.dataset.pick }).click();
  else if ("shell" in element.dataset) shellCommands[element.dataset.shell]();
  else sendAction(element, null);
}

const shellCommands = {
  privacy: () => byId("privacy").showModal(),
  close: () => byId("privacy").close(),
  licences: async () => download(await asset("licences.txt"), "orthofit-licences.txt", "text/plain"),
  reload: () => location.reload(),
};

function offerFiles(files) {
  for (const file of files) notify("ui", "file", describeFile(file));
}

function onDrag(event) {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  root.toggleAttribute("data-dragging", event.type === "dragover");
  if (event.type === "drop") offerFiles(event.dataTransfer.files);
}

// Cells copied from a spreadsheet arrive as lines of text with tabs between them.
function onPaste(event) {
  const text = event.clipboardData.getData("text/plain");
  const isTable = text.includes("\t") && text.trim().includes("\n");
  if (closest(event, "textarea, input:not([type=checkbox], [type=radio])") || !(isTable || event.clipboardData.files.length)) return;
  event.preventDefault();
  offerFiles(isTable ? [new File([text], "Pasted table.tsv")] : event.clipboardData.files);
}

addEventListener("paste", onPaste);
addEventListener("click", onClick);
addEventListener("input", onEntry);
addEventListener("hashchange", () => notify("ui", "fragment", location.hash.slice(1)));
for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag);
byId("file-input").addEventListener("change", ({ target }) => {
  offerFiles(target.files);
  target.value = ""; // So that choosing the same file again is a change.
});
