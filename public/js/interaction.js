// What concerns the whole window: files, pasting, the address, and presses that cannot wait for Python.
// `notify("ui", kind, ...)` reaches the handlers of orthofit_app.runtime.page.

const closest = (event, selector) => event.composedPath().find((node) => node.matches?.(selector));
const TYPED_IN = "textarea, input:not([type=checkbox], [type=radio], [type=range])";

// A browser opens its file dialog, and Safari writes to the clipboard, only within the click itself.
function onClick(event) {
  if (!closest(event, "button")) return;
  if (closest(event, ".opens-file")) byId("file-input").click();
  if (closest(event, ".copies")) beginCopy(closest(event, ".copies-html"));
}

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
  const link = text.trim().match(/^\S*(#(?:analysis|example|learn|lesson|manual)=\S+)$/);
  if (manualIsOpen || closest(event, TYPED_IN) || !(link || isTable || event.clipboardData.files.length)) return;
  event.preventDefault();
  if (link) location.hash = link[1];
  else offerFiles(isTable ? [new File([text], "Pasted table.tsv")] : event.clipboardData.files);
}

function onKey(event) {
  const key = (event.ctrlKey || event.metaKey) && !event.altKey && event.key?.toLowerCase();
  if ((key !== "z" && key !== "y") || manualIsOpen || closest(event, TYPED_IN)) return;
  event.preventDefault();
  notify("ui", "undo", key === "y" || event.shiftKey);
}

addEventListener("click", onClick);
addEventListener("paste", onPaste);
addEventListener("keydown", onKey);
// Only the entries that the app wrote have a state: those are visits to return to, and any other is a link.
addEventListener("popstate", ({ state }) => notify("ui", "fragment", location.hash.slice(1), state === OWN_ENTRY));
for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag);
byId("file-input").addEventListener("change", ({ target }) => {
  offerFiles(target.files);
  target.value = ""; // So that choosing the same file again is a change.
});
