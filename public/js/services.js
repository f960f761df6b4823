// What Python can ask of the page: the other half of orthofit_app.runtime.page.

// A File is only a reference to the disk, so keeping them all costs nothing.
const pickedFiles = [];

function describeFile(file) {
  return JSON.stringify({ name: file.name, size: file.size, handle: pickedFiles.push(file) - 1 });
}

function download(content, filename, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function downloadPng(svg, filename, scale) {
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const box = picture.viewBox.baseVal;
  const [width, height] = ["width", "height"].map((side) =>
    Math.round(scale * (box?.[side] || picture[side].baseVal.value)),
  );
  const image = new Image(width, height);
  image.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white" });
  pen.fillRect(0, 0, width, height);
  pen.drawImage(image, 0, 0, width, height);
  // Chromium's toBlob waits for an idle moment, which can take a second.
  const encoded = atob(canvas.toDataURL("image/png").split(",")[1]);
  download(Uint8Array.from(encoded, (byte) => byte.charCodeAt(0)), filename, "image/png");
}

async function copy(text, html) {
  const forms = Object.entries({ "text/plain": text, ...(html && { "text/html": html }) });
  try {
    const blobs = forms.map(([type, content]) => [type, new Blob([content], { type })]);
    await navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]);
    return true;
  } catch {
    return false;
  }
}

function setTheme(theme) {
  root.dataset.theme = theme;
  setSetting("theme", theme);
}

const services = {
  asset,
  copy,
  download,
  downloadPng,
  forget,
  getSetting,
  setSetting,
  setTheme,
  stored,
  announce: (text) => void (byId("announcer").textContent = text),
  pickedFile: (handle) => pickedFiles[handle],
  scrollToTop: () => scrollTo(0, 0),
  setFragment: (text) => history.replaceState(null, "", location.href.split("#")[0] + (text && `#${text}`)),
  store: (key, content) => keep(key, typeof content === "number" ? pickedFiles[content] : new File([content], key)),
  storedFile: (key) => stored(key).then((file) => file && describeFile(file)),
};
