export function render({ model, el }) {
  el.innerHTML = `<details><summary><span></span><span class="note"></span></summary></details>`;
  const details = el.firstChild;
  const [title, note] = details.firstChild.children;

  function show() {
    [title.textContent, note.textContent, details.open] = [model.title, model.note, model.open];
  }

  details.append(model.get_child("body"));
  details.ontoggle = () => (model.open = details.open);
  model.on(["title", "note", "open"], show);
  show();
}
