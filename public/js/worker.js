// Every worker runs this. It starts Python from files that the page hands over, so it never uses the
// network, then carries messages for orthofit_app.runtime.channel.

const questions = new Map();
let questionsAsked = 0;
let pyodide;

const buffersOf = (values) => values.filter(ArrayBuffer.isView).map((view) => view.buffer);
const bytesOf = async (blob) => new Uint8Array(await blob.arrayBuffer());

Object.assign(self, {
  sendToWorker: (to, kind, topic, parts) => postMessage({ to, kind, args: [topic, parts] }, buffersOf(parts)),
  tellPage: (service, args) => postMessage({ service, args }, buffersOf(args)),
  askPage: (service, args) =>
    new Promise((resolve, reject) => {
      questions.set(++questionsAsked, { resolve, reject });
      postMessage({ service, args, question: questionsAsked }, buffersOf(args));
    }),
  sendPatch: (patch, buffers) => tellPage("patch", [patch, buffers]),
  // Frees a large buffer now rather than at some later garbage collection.
  releaseBytes: (view) => void view.buffer.transfer?.(0),
  bytesOf,
  unpack,
});

// The format is written by orthofit_app.site.packs.pack.
async function unpack(blob) {
  const bytes = await bytesOf(blob);
  const folder = pyodide.runPython("__import__('site').getsitepackages()[0]");
  let offset = bytes.indexOf(10) + 1;
  for (const [name, size] of JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)))) {
    const path = `${folder}/${name}`;
    pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    pyodide.FS.writeFile(path, bytes.subarray(offset, (offset += size)), { canOwn: true });
  }
}

const asset = (name) => askPage("asset", [name]);

async function importAsset(name) {
  return import(URL.createObjectURL(new Blob([await asset(name)], { type: "text/javascript" })));
}

async function startPython() {
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ["pyodide.mjs", "pyodide.asm.mjs"].map(importAsset),
  );
  const networkFetch = self.fetch;
  self.fetch = async (url) =>
    new Response(await asset(String(url).split("/").pop()), { headers: { "Content-Type": "application/wasm" } });
  try {
    return await loadPyodide({
      indexURL: "file:///",
      createPyodideModule,
      lockFileContents: await (await asset("pyodide-lock.json")).text(),
      env: { PYTHONDONTWRITEBYTECODE: "1" },
    });
  } finally {
    self.fetch = networkFetch;
  }
}

async function start({ module, packs, startup }) {
  self.startup = JSON.stringify(startup);
  pyodide = await startPython();
  postMessage({ stage: "python" });
  for (const name of packs) await unpack(await asset(name));
  postMessage({ stage: "unpacked" });
  // Imports make many objects and little garbage, so collecting during them only costs time.
  const receive = pyodide.runPython(`
    import gc, importlib
    importlib.invalidate_caches()
    gc.disable()
    worker = importlib.import_module("orthofit_app.runtime.${module}")
    gc.freeze()
    gc.enable()
    worker.start()
    importlib.import_module("orthofit_app.runtime.channel").receive
  `);
  self.deliver = ({ kind, args }) => receive(kind, ...args);
  postMessage({ stage: "ready" });
}

// Pyodide marks an error after which it cannot go on. One that nothing catches reaches the page by itself.
function reportIfFatal(error) {
  if (error?.pyodide_fatal_error) postMessage({ died: String(error) });
  return error?.pyodide_fatal_error;
}

self.onunhandledrejection = ({ reason }) => void reportIfFatal(reason);
self.onmessage = ({ data }) => {
  if (data.start) {
    start(data.start).catch((error) => postMessage({ died: String(error) }));
  } else if (data.question) {
    const { resolve, reject } = questions.get(data.question);
    questions.delete(data.question);
    "error" in data ? reject(new Error(data.error)) : resolve(data.answer ?? undefined);
  } else {
    try {
      self.deliver(data);
    } catch (error) {
      if (!reportIfFatal(error)) console.error(String(error));
    }
  }
};
