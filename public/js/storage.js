// What the browser keeps between visits. A browser may forbid all of it, and the app must still work.

// Several sites can share one origin, as on GitHub Pages.
const storageName = `orthofit:${new URL(".", location).pathname}`;

function getSetting(key) {
  try {
    return localStorage.getItem(`${storageName}:${key}`);
  } catch {
    return null;
  }
}

function setSetting(key, text) {
  try {
    if (text == null) localStorage.removeItem(`${storageName}:${key}`);
    else localStorage.setItem(`${storageName}:${key}`, text);
    return true;
  } catch (error) {
    console.warn(`The setting ${key} was not saved: ${error}`);
    return false;
  }
}

// Runs one IndexedDB request. Resolves to its result, or to undefined if the browser refuses.
function inDatabase(mode, makeRequest) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(storageName);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("files", mode);
      const request = makeRequest(transaction.objectStore("files"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
      opening.result.close();
    };
  }).catch(() => undefined);
}

const stored = (key) => inDatabase("readonly", (files) => files.get(key));
const forget = (key) => inDatabase("readwrite", (files) => files.delete(key));
const keep = async (key, file) => (await inDatabase("readwrite", (files) => files.put(file, key))) === key;
