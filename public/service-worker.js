// Keeps one whole build for use offline. The builder fills in its name and files.

const PREFIX = `orthofit ${registration.scope} `;
const CACHE = `${PREFIX}{{build}}`;
const FILES = JSON.parse(`{{files}}`);
const LATER = JSON.parse(`{{later}}`); // Large, and kept only once they have been used.
const PATIENCE_MS = 3000;

// Assets are named by their content, so a copy from any earlier build is good. Other files are not.
const isAsset = (url) => url.endsWith(".bin");

async function download(file) {
  const response = await fetch(file, isAsset(file) ? {} : { cache: "no-cache" });
  if (!response.ok) throw new Error(`${file} could not be downloaded (status ${response.status}).`);
  // Some hosts redirect index.html to its folder. A browser will not show a kept page that remembers a redirect.
  return response.redirected ? new Response(response.body, response) : response;
}

async function keep(cache, file) {
  const earlier = isAsset(file) && (await caches.match(file));
  await cache.put(file, earlier || (await download(file)));
}

// If any file fails, so does the installation, and the earlier build stays in charge.
async function install() {
  const cache = await caches.open(CACHE);
  await Promise.all(FILES.map((file) => keep(cache, file)));
  for (const file of LATER) if (await caches.match(file)) await keep(cache, file);
  await skipWaiting();
}

async function activate() {
  const outdated = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await clients.claim();
}

// A redirect is an answer too: the site may have moved.
const isAnswer = (response) => response.ok || response.type === "opaqueredirect";

// Pages come from the server when it answers, so that a new build is used on the first visit to it.
async function respond(request, file) {
  if (LATER.includes(file) && !(await caches.match(file, { cacheName: CACHE }))) await keep(await caches.open(CACHE), file);
  const kept = await caches.match(file, { cacheName: CACHE });
  if (!kept) return fetch(request);
  if (request.mode !== "navigate") return kept;
  const fresh = fetch(request, { cache: "no-cache" }).then((response) => (isAnswer(response) ? response : kept), () => kept);
  return Promise.race([fresh, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, kept))]);
}

addEventListener("install", (event) => event.waitUntil(install()));
addEventListener("activate", (event) => event.waitUntil(activate()));
addEventListener("fetch", (event) => {
  const address = event.request.url.split(/[?#]/)[0];
  const file = address.slice(registration.scope.length) || "index.html";
  const isOurs = address.startsWith(registration.scope) && [...FILES, ...LATER].includes(file);
  if (isOurs) event.respondWith(respond(event.request, file));
});
