// The site's files by name: fetched, or in the one-file edition read from the page itself.

const oneFile = root.dataset.edition === "file";
const listing = JSON.parse(byId("asset-listing").textContent);
const loadedAssets = new Map();

// Resolves to a Blob. Code is kept, so that a worker can be replaced whatever has become of the server.
function asset(name, onBytes = () => {}) {
  if (!loadedAssets.has(name)) {
    const loading = loadAsset(name, onBytes);
    loadedAssets.set(name, loading);
    loading.catch(() => loadedAssets.delete(name));
  }
  return loadedAssets.get(name);
}

async function loadAsset(name, onBytes) {
  if (!Object.hasOwn(listing, name)) throw new Error(`The site has no file named ${name}.`);
  const response = oneFile ? new Response(embeddedBytes(name)) : await fetch(listing[name].url);
  if (!response.ok) throw new Error(`${name} could not be downloaded (status ${response.status}).`);
  const counter = new TransformStream({
    transform(chunk, output) {
      onBytes(chunk.length);
      output.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter).pipeThrough(new DecompressionStream("gzip"))).blob();
}

function embeddedBytes(name) {
  const text = byId(`asset:${name}`).textContent;
  return Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
}

const scriptUrl = (blob) => URL.createObjectURL(new Blob([blob], { type: "text/javascript" }));
