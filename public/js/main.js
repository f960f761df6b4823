// Start-up: download, start Python, draw the app, and keep a copy for use offline.

const STARTUP_ASSETS = [
  ...["worker.js", "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"],
  ...UI_PACKS,
  "panel.js",
];
const loading = { bytes: 0, stage: "download" };
// Each stage's label, and the share of the bar that is full once it and the download have been reached.
const STAGES = {
  download: ["Starting Python", 0.6],
  python: ["Unpacking the libraries", 0.75],
  unpacked: ["Preparing the workbench", 0.85],
};

function showLoading() {
  const total = STARTUP_ASSETS.reduce((sum, name) => sum + listing[name].size, 0);
  const [label, share] = STAGES[loading.stage];
  const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
  byId("loading-bar").value = share - STAGES.download[1] * (1 - loading.bytes / total);
  byId("loading-step").textContent =
    loading.bytes < total ? `Loading Python: ${megabytes(loading.bytes)} of ${megabytes(total)} MB` : label;
}

async function downloadOneFile() {
  const note = byId("footer-note");
  note.textContent = "Fetching…";
  try {
    const response = await fetch("orthofit.html");
    if (!response.ok) throw new Error(response.statusText);
    download(await response.blob(), "orthofit.html", "text/html");
    note.textContent = "";
  } catch {
    note.textContent = "The one-file edition is not kept for use offline. Connect, and try again.";
  }
}

const shellCommands = {
  privacy: () => byId("privacy").showModal(),
  close: () => byId("privacy").close(),
  licences: async () => download(await asset("licences.txt"), "orthofit-licences.txt", "text/plain"),
  reload: () => location.reload(),
};
for (const button of document.querySelectorAll("[data-shell]")) button.onclick = shellCommands[button.dataset.shell];
byId("one-file-link").onclick = (event) => {
  event.preventDefault();
  downloadOneFile();
};

async function keepOffline() {
  if (oneFile || !navigator.serviceWorker) return;
  await navigator.serviceWorker.register("service-worker.js");
  await navigator.serviceWorker.ready;
  root.dataset.offline = "ready";
}

function downloadAll() {
  return Promise.all(
    STARTUP_ASSETS.map((name) =>
      asset(name, (bytes) => {
        loading.bytes += bytes;
        showLoading();
      }),
    ),
  );
}

async function startApp() {
  const onStage = (stage) => {
    loading.stage = stage;
    showLoading();
  };
  const parts = [
    downloadAll(),
    startWorker("ui", { module: "ui_worker", packs: UI_PACKS, onStage, onDeath: showFailure }),
    loadBokeh().then(canDraw.resolve),
    rendered.promise,
  ];
  // A link may have work for the engine at once, and a touch screen gives no warning of the first tap.
  if (location.hash || matchMedia("(hover: none)").matches) wantEngine();
  for (const sign of SIGNS_OF_USE) addEventListener(sign, reportUse, { capture: true, passive: true });
  await Promise.all(parts);
  await Promise.all([drawing, firstEngine]);
  byId("splash").hidden = true;
  byId("app").inert = false;
  root.dataset.state = latestState;
  keepOffline().catch((error) => console.warn(`No copy was kept for use offline: ${error}`));
}

root.dataset.theme = getSetting("theme") ?? "auto";
startApp().catch(showFailure);
