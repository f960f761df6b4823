// Makes an HTML pane patch its elements instead of replacing them. Otherwise a redraw would lose a click
// that had begun, close an open menu or drop what was being typed.

const TYPED_IN = "textarea, input:not([type=checkbox], [type=radio])";
const drawnOpen = new WeakMap();

const sameRole = (old, fresh) =>
  ["id", "data-action", "data-value"].every((name) => old.getAttribute(name) === fresh.getAttribute(name));

// Carries what the person has done over to the fresh element. False means that nothing needs patching.
function beforePatching(old, fresh) {
  if (old.matches("details")) {
    const asked = fresh.open;
    if (asked === drawnOpen.get(old)) fresh.open = old.open;
    drawnOpen.set(old, asked);
  } else if (old.matches(TYPED_IN)) {
    const cleared = old.defaultValue && !fresh.defaultValue;
    if (old.getRootNode().activeElement === old && sameRole(old, fresh) && !cleared) fresh.value = old.value;
  } else if (old.matches("select:not([multiple])")) {
    return old.value !== fresh.value || !old.isEqualNode(fresh);
  }
  // A control's state is not in its markup, so equal markup is no proof that it shows what Python holds.
  return !old.isEqualNode(fresh) || old.matches(`${CONTROLS}, option, :has(${CONTROLS}, option, details)`);
}

// A pane waits while Python has yet to answer an entry made in it: an older drawing would undo that entry.
const latestDrawing = new WeakMap();

function patchPane(pane) {
  if (!latestDrawing.has(pane) || unanswered.some((action) => action.pane === pane)) return;
  const { container, html } = latestDrawing.get(pane);
  const fresh = Object.assign(document.createElement("div"), { innerHTML: html });
  morphdom(container, fresh, { childrenOnly: true, onBeforeElUpdated: beforePatching });
  for (const details of container.querySelectorAll("details")) {
    if (!drawnOpen.has(details)) drawnOpen.set(details, details.open);
  }
}

function patchPanesInPlace() {
  Bokeh.Models.get("panel.models.markup.HTML").prototype.default_view.prototype.set_html = function (html) {
    if (html === null || !this.container) return;
    latestDrawing.set(this.shadow_el, { container: this.container, html });
    patchPane(this.shadow_el);
  };
}
