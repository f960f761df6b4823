// Runs first. A browser that lacks something is told so, instead of being left at the loading screen.

const root = document.documentElement;
const byId = (id) => document.getElementById(id);

function showFailure(error) {
  console.error(String(error));
  byId("failure-detail").textContent = String(error.message || error);
  byId("failure").hidden = byId("splash").hidden = false;
  byId("loading").hidden = byId("app").inert = true;
  root.dataset.state = "error";
}

const NEEDS = {
  WebAssembly: self.WebAssembly,
  DecompressionStream: self.DecompressionStream,
  "Promise.withResolvers": Promise.withResolvers,
  "the colour function light-dark()": CSS.supports("color", "light-dark(red, red)"),
};
const lacking = Object.keys(NEEDS).filter((name) => !NEEDS[name]);
if (lacking.length) {
  const error = new Error(`This browser is too old, or has features turned off: it lacks ${lacking.join(" and ")}.`);
  showFailure(error);
  throw error;
}
