// Starts, stops and connects the workers: "ui", "engine" and the engine's "pool-N".

const workers = new Map();
const COMPUTE_PACKS = ["numpy.pack", "orthofit.pack"];
const UI_PACKS = [...COMPUTE_PACKS, "panel.pack"];

// Workers made from blob: and data: addresses inherit the page's content policy; others would not.
// A page opened from disk can only start a module worker from data:.
let workerUrl;
async function makeWorkerUrl() {
  const source = await asset("worker.js");
  return oneFile ? `data:text/javascript,${encodeURIComponent(await source.text())}` : scriptUrl(source);
}

// Compiled once, for every worker.
let interpreter;
async function compileInterpreter() {
  const headers = { "Content-Type": "application/wasm" };
  return WebAssembly.compileStreaming(new Response(await asset("pyodide.asm.wasm"), { headers }));
}

// Resolves when the worker is ready. Messages sent to it before then are held.
function startWorker(name, { module, packs = COMPUTE_PACKS, onStage = () => {}, onDeath }) {
  const worker = { held: [] };
  workers.set(name, worker);
  const { promise: ready, resolve, reject } = Promise.withResolvers();
  const current = () => workers.get(name) === worker;

  function die(reason) {
    stopWorker(name);
    worker.held ? reject(new Error(reason)) : onDeath(reason);
  }

  function hear(message) {
    if (message.to) post(message.to, message);
    else if (message.service) serve(worker.thread, message);
    else if (message.died) die(message.died);
    else if (message.stage !== "ready") onStage(message.stage);
    else {
      const { held } = worker;
      worker.held = null;
      for (const waiting of held) post(name, waiting);
      resolve();
    }
  }

  (workerUrl ??= makeWorkerUrl()).then((url) => {
    if (!current()) return;
    worker.thread = new Worker(url, { type: "module", name });
    worker.thread.onmessage = ({ data }) => current() && hear(data);
    worker.thread.onerror = (event) => current() && die(event.message ?? "A worker could not start.");
    worker.thread.postMessage({ start: { module, packs, startup: startupFacts() } });
  }, reject);
  return ready;
}

const startupFacts = () => ({ ...pageFacts(), cores: navigator.hardwareConcurrency ?? 2, assets: Object.keys(listing) });

function stopWorker(name) {
  workers.get(name)?.thread?.terminate();
  workers.delete(name);
}

function post(name, message) {
  if (name === "engine") wantEngine();
  const worker = workers.get(name);
  const parts = message.args.flat().filter(ArrayBuffer.isView);
  if (worker?.held) worker.held.push(message);
  else worker?.thread.postMessage(message, parts.map((part) => part.buffer));
}

const notify = (name, kind, ...args) => post(name, { kind, args });

async function serve(thread, { service, args, question }) {
  try {
    const answer = await services[service](...args);
    if (question) thread.postMessage({ question, answer });
  } catch (error) {
    if (question) thread.postMessage({ question, error: String(error) });
    else console.error(error);
  }
}

function startEngine() {
  for (const name of workers.keys()) if (name !== "ui") stopWorker(name);
  return startWorker("engine", { module: "engine_worker", onDeath: () => notify("ui", "died", "engine") });
}

// The engine starts at the first sign of a person, who then needs a few seconds to choose their data.
let firstEngine;
function wantEngine() {
  if (!firstEngine) (firstEngine = startEngine()).catch(showFailure);
}

// The engine also keeps its pool only while somebody is there.
const SIGNS_OF_USE = ["pointermove", "pointerdown", "wheel", "keydown", "dragenter", "focusin"];
const USE_REPORTED_EVERY_MS = 2000;
let useReported = -Infinity;

function reportUse({ timeStamp }) {
  if (timeStamp - useReported < USE_REPORTED_EVERY_MS) return;
  useReported = timeStamp;
  notify("engine", "use");
}

Object.assign(services, {
  asset,
  interpreter: () => (interpreter ??= compileInterpreter()),
  stopWorker,
  replaceEngine: () => startEngine().catch(showFailure),
  startPoolWorker: (name) => startWorker(name, { module: "pool_worker", onDeath: () => notify("engine", "died", name) }),
});
