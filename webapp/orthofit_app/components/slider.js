export function render({ model, el }) {
  el.className = "field slider";
  el.innerHTML = `<label for="track"></label><span class="value" aria-hidden="true"></span>
    <input id="track" type="range" min="0" aria-describedby="hint"><p id="hint" class="hint"></p>`;
  const [label, shown, track, hint] = el.children;
  [label.textContent, hint.textContent, track.max] = [model.label, model.hint, model.stops.length - 1];

  function show() {
    track.value = model.value;
    track.ariaValueText = shown.textContent = model.stops[model.value];
  }

  track.oninput = () => (model.value = track.valueAsNumber);
  model.on("value", show);
  show();
}
