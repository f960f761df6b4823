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

const clipboardItem = (forms) => new ClipboardItem(Object.fromEntries(forms));
let begunCopy = null;

// Starts a write to the clipboard whose contents Python has yet to make.
function beginCopy(withHtml) {
  if (!navigator.clipboard?.write || !self.ClipboardItem) return;
  begunCopy?.reject();
  const { promise, resolve, reject } = Promise.withResolvers();
  const types = withHtml ? ["text/plain", "text/html"] : ["text/plain"];
  const forms = types.map((type, place) => [type, promise.then((texts) => new Blob([texts[place]], { type }))]);
  const written = navigator.clipboard.write([clipboardItem(forms)]).then(() => true, () => false);
  for (const [, form] of forms) form.catch(() => {});
  begunCopy = { resolve, reject, written };
}

async function copy(text, html) {
  if (!begunCopy) beginCopy(html);
  const begun = begunCopy;
  begunCopy = null;
  begun?.resolve([text, html]);
  return begun?.written ?? false;
}

const OWN_ENTRY = "orthofit";

// While the manual is open the address is the manual's, and the app's own is only noted.
let appFragment = location.hash.slice(1);
let manualIsOpen = false;

function setFragment(text, asNewEntry) {
  appFragment = text;
  if (manualIsOpen) return;
  const address = location.href.split("#")[0] + (text && `#${text}`);
  try {
    history[asNewEntry ? "pushState" : "replaceState"](OWN_ENTRY, "", address);
  } catch (error) {
    console.warn(`The address was not changed: ${error}`); // Browsers limit how often it may be.
  }
}

// Bokeh gives every component a shadow root.
function findEverywhere(selector, scope = document) {
  let found = [...scope.querySelectorAll(selector)].find((element) => element.checkVisibility());
  for (const { shadowRoot } of scope.querySelectorAll("*")) {
    found ??= (shadowRoot && findEverywhere(selector, shadowRoot)) ?? undefined;
  }
  return found;
}

function focusedElement() {
  let focused = document.activeElement;
  while (focused.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused;
}

function reveal(selector) {
  const element = findEverywhere(selector);
  if (!element) return;
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > 0.8 * innerHeight) element.scrollIntoView({ block: "start" });
  // Someone who has gone on to fill in a field keeps their place.
  if (focusedElement().matches("input, select, textarea")) return;
  const target = element.shadowRoot?.querySelector("button.bk-btn") ?? Object.assign(element, { tabIndex: -1 });
  target.focus({ preventScroll: true });
}

const pageFacts = () => ({
  address: location.href.split("#")[0],
  fragment: appFragment,
  theme: root.dataset.theme,
  width: innerWidth,
});

function setTheme(theme) {
  root.dataset.theme = theme;
  setSetting("theme", theme);
}

const services = {
  copy,
  download,
  downloadPng,
  forget,
  getSetting,
  reveal,
  setFragment,
  setSetting,
  setTheme,
  stored,
  announce: (text) => void (byId("announcer").textContent = text),
  pickedFile: (handle) => pickedFiles[handle],
  scrollToTop: () => scrollTo(0, 0),
  store: (key, content) => keep(key, typeof content === "number" ? pickedFiles[content] : new File([content], key)),
  storedFile: (key) => stored(key).then((file) => file && describeFile(file)),
};
