// Every worker runs this. It starts Python from files that the page hands over, so it never uses the
// network, then carries messages for orthofit_app.runtime.channel.

const questions = new Map();
let questionsAsked = 0;
let pyodide;

const buffersOf = (values) => values.filter(ArrayBuffer.isView).map((view) => view.buffer);
const bytesOf = async (blob) => new Uint8Array(await blob.arrayBuffer());

// An idle worker may never collect its garbage. A buffer that is sent down a closing channel is freed at once.
function releaseBytes({ buffer }) {
  if (buffer.byteLength < 1e6) return;
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(null, [buffer]);
  port2.close();
}

Object.assign(self, {
  sendToWorker: (to, kind, topic, parts) => postMessage({ to, kind, args: [topic, parts] }, buffersOf(parts)),
  tellPage: (service, args) => postMessage({ service, args }, buffersOf(args)),
  askPage: (service, args) =>
    new Promise((resolve, reject) => {
      questions.set(++questionsAsked, { resolve, reject });
      postMessage({ service, args, question: questionsAsked }, buffersOf(args));
    }),
  sendPatch: (patch, buffers) => tellPage("patch", [patch, buffers]),
  releaseBytes,
  bytesOf,
  unpack: (blob) => unpack(blob).then(leaveFilesToThePage),
});

// Python's files are read from memory while a worker starts, which is quickest, and afterwards from the
// page's Blobs, so that no worker keeps a copy of its own.
const inMemory = [];

// The format is written by orthofit_app.site.packs.pack.
async function unpack(blob) {
  const bytes = await bytesOf(blob);
  const folder = pyodide.runPython("__import__('site').getsitepackages()[0]");
  let offset = bytes.indexOf(10) + 1;
  for (const [name, size] of JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)))) {
    const path = `${folder}/${name}`;
    pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    pyodide.FS.writeFile(path, bytes.subarray(offset, offset + size), { canOwn: true });
    inMemory.push({ path, blob, offset });
    offset += size;
  }
}

function leaveFilesToThePage() {
  for (const { path, blob, offset } of inMemory.splice(0)) {
    const { node } = pyodide.FS.lookupPath(path);
    releaseBytes(node.contents);
    node.source = { blob, offset };
    node.stream_ops = { llseek: node.stream_ops.llseek, read: readFromBlob };
  }
}

function readFromBlob({ node: { source, usedBytes } }, buffer, at, length, position) {
  const size = Math.min(length, usedBytes - position);
  if (size <= 0) return 0;
  const start = source.offset + position;
  const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(source.blob.slice(start, start + size)));
  buffer.set(bytes, at);
  return size;
}

const asset = (name) => askPage("asset", [name]);

const importAsset = async (name) => import(URL.createObjectURL(new Blob([await asset(name)], { type: "text/javascript" })));

async function startPython() {
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ["pyodide.mjs", "pyodide.asm.mjs"].map(importAsset),
  );
  const library = await asset("python_stdlib.zip");
  const libraryBytes = await bytesOf(library);
  // Pyodide would fetch its standard library, and fetch and compile its interpreter. The page has both.
  const [networkFetch, { instantiateStreaming }] = [self.fetch, WebAssembly];
  self.fetch = async () => ({ ok: true, arrayBuffer: () => libraryBytes.buffer });
  WebAssembly.instantiateStreaming = async (_, imports) => {
    const module = await askPage("interpreter", []);
    return { module, instance: await WebAssembly.instantiate(module, imports) };
  };
  try {
    pyodide = await loadPyodide({
      indexURL: "file:///",
      createPyodideModule,
      lockFileContents: await (await asset("pyodide-lock.json")).text(),
      env: { PYTHONDONTWRITEBYTECODE: "1" },
    });
  } finally {
    self.fetch = networkFetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  }
  releaseBytes(libraryBytes);
  const path = pyodide.runPython("next(path for path in __import__('sys').path if path.endswith('.zip'))");
  inMemory.push({ path, blob: library, offset: 0 });
}

async function start({ module, packs, startup }) {
  self.startup = JSON.stringify(startup);
  await startPython();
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
  leaveFilesToThePage();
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
