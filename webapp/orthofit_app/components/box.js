export function render({ model, el }) {
  const shadow = el.getRootNode();
  el.hidden = true;

  // The children stand beside `el`, so that the box's own classes lay them out. Those in order are not moved.
  function show() {
    let previous = el;
    for (const child of model.get_child("objects").filter(Boolean)) {
      if (previous.nextElementSibling !== child) previous.after(child);
      previous = child;
    }
  }

  model.on("objects", show);
  show();
}
