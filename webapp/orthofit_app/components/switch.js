export function render({ model, el }) {
  el.className = "field switch";
  el.innerHTML = `<label><input type="checkbox" aria-describedby="hint"></label><p id="hint" class="hint"></p>`;
  const box = el.querySelector("input");
  const show = () => (box.checked = model.value);
  box.after(model.label);
  el.lastChild.textContent = model.hint;
  box.onchange = () => (model.value = box.checked);
  model.on("value", show);
  show();
}
