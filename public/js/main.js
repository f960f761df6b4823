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

function showFailure(error) {
  console.error(String(error));
  byId("failure-detail").textContent = String(error.message ?? error);
  byId("failure").hidden = byId("splash").hidden = false;
  byId("loading").hidden = byId("app").inert = true;
  root.dataset.state = "error";
}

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
  await Promise.all([
    downloadAll(),
    startWorker("ui", { module: "ui_worker", packs: UI_PACKS, onStage, onDeath: showFailure }),
    startEngine(),
    loadBokeh().then(canDraw.resolve),
    rendered.promise,
  ]);
  await drawing;
  byId("splash").hidden = true;
  byId("app").inert = false;
  root.dataset.state = latestState;
  keepOffline().catch((error) => console.warn(`No copy was kept for use offline: ${error}`));
}

root.dataset.theme = getSetting("theme") ?? "auto";
startApp().catch(showFailure);
