export function render({ model, el }) {
  el.className = "field slider";
  el.innerHTML = `<label for="track"></label><span class="value" aria-hidden="true"></span>
    <input id="track" type="range" min="0" aria-describedby="hint"><p id="hint" class="hint"></p>`;
  const [label, shown, track, hint] = el.children;
  [label.textContent, hint.textContent, track.max] = [model.label, model.hint, model.stops.length - 1];

  const name = () => (track.ariaValueText = shown.textContent = model.stops[track.valueAsNumber]);

  function show() {
    track.value = model.value;
    name();
  }

  // A whole drag is one change, and so one step to undo.
  track.oninput = name;
  track.onchange = () => (model.value = track.valueAsNumber);
  model.on("value", show);
  show();
}
