// The manual opens over the app, which stays as it is and never hears of the visit. Its addresses are
// #manual=PAGE:ANCHOR. It needs no Python, so it can be read while that loads.

const manual = byId("manual");
const MANUAL_ADDRESS = /^#manual(?:=([^:]*):?(.*))?$/;
const MOST_FOUND = 30;
let manualLoading;

async function loadManual() {
  byId("manual-status").textContent = "Opening the manual…";
  manual.innerHTML = await (await asset("manual.html")).text();
  manual.className = "";
  byId("manual-search").oninput = ({ target }) => searchManual(target.value);
}

const manualPages = () => [...manual.querySelectorAll("template")];

async function showManual() {
  // The history entry holds the app's own address, so that a reload here loses nothing.
  history.replaceState({ ...history.state, appFragment }, "");
  manualIsOpen = true;
  if (!manual.open) manual.showModal();
  try {
    await (manualLoading ??= loadManual());
  } catch (error) {
    manualLoading = null;
    byId("manual-status").textContent = `The manual could not be opened. Connect, and try again. (${error.message})`;
    return;
  }
  const wanted = location.hash.match(MANUAL_ADDRESS);
  if (wanted) showManualPage(wanted[1], wanted[2]);
}

function showManualPage(name, anchor) {
  const named = (name) => manualPages().find((page) => page.dataset.page === name);
  const page = named(name) ?? named("README");
  const article = manual.querySelector("article");
  article.replaceChildren(page.content.cloneNode(true));
  manual.querySelector(".manual-menu").ariaExpanded = false;
  for (const link of manual.querySelectorAll(".manual-pages a")) {
    link.ariaCurrent = link.hash === `#manual=${page.dataset.page}` ? "page" : null;
  }
  manual.querySelector("[aria-current]")?.parentNode.scrollIntoView({ block: "nearest" });
  const headings = [...article.querySelectorAll("[data-anchor]")];
  const target = headings.find((heading) => encodeURI(heading.dataset.anchor) === anchor);
  target?.classList.toggle("manual-target", target.matches("h3, h4"));
  (target ?? headings[0]).focus({ preventScroll: true });
  if (target && !history.state?.scrolled) target.scrollIntoView();
  else byId("manual-reader").scrollTop = history.state?.scrolled ?? 0;
}

function hideManual() {
  manualIsOpen = false;
  manual.close();
}

function leaveManual() {
  if (!manualIsOpen) return;
  noteReadingPlace();
  hideManual();
  setFragment(appFragment, true);
}

function noteReadingPlace() {
  if (manualIsOpen) history.replaceState({ appFragment, scrolled: byId("manual-reader")?.scrollTop }, "");
}

function manualSections() {
  const sections = [];
  for (const page of manualPages()) {
    const title = page.content.querySelector("h1").textContent;
    for (const { dataset, textContent } of page.content.children) {
      const address = `#manual=${page.dataset.page}:${dataset.anchor}`;
      if (dataset.anchor) sections.push({ address, heading: textContent, title, text: title.toLowerCase() });
      sections.at(-1).text += ` ${textContent.toLowerCase()}`;
    }
  }
  return sections;
}

// Sections that hold every word, led by those that have them in their heading.
function searchManual(query) {
  const words = query.toLowerCase().match(/\S+/g);
  const inHeading = ({ heading }) => words.filter((word) => heading.toLowerCase().includes(word)).length;
  const found = words ? manualSections().filter(({ text }) => words.every((word) => text.includes(word))) : [];
  found.sort((one, other) => inHeading(other) - inHeading(one));
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const entries = found.slice(0, MOST_FOUND).map(({ address, heading, title }) => {
    const entry = element("li");
    entry.appendChild(element("a", { href: address })).append(heading, element("small", { textContent: title }));
    return entry;
  });
  byId("manual-found").replaceChildren(...entries);
  const count = found.length > MOST_FOUND ? `The first ${MOST_FOUND} of ${found.length}` : `${found.length} found`;
  byId("manual-count").textContent = words ? count : "";
}

manual.addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("a");
  if (link?.href === location.href) {
    // Browsers differ in whether they report a move to where one already is.
    event.preventDefault();
    history.replaceState(null, "");
    showManual();
  } else if (link) noteReadingPlace();
  if (target.dataset.manual === "close") leaveManual();
  if (target.dataset.manual === "contents") target.ariaExpanded = target.ariaExpanded !== "true";
});
manual.addEventListener("close", () => manual.open || leaveManual()); // The Escape key.
addEventListener("drop", leaveManual);

// This listener comes before the app's, and keeps from it the moves that do not concern it.
addEventListener("popstate", (event) => {
  if (MANUAL_ADDRESS.test(location.hash)) {
    event.stopImmediatePropagation();
    return void showManual();
  }
  if (manualIsOpen && location.hash.slice(1) === appFragment) {
    event.stopImmediatePropagation();
    history.replaceState(OWN_ENTRY, "");
  }
  hideManual();
  appFragment = location.hash.slice(1);
});

if (MANUAL_ADDRESS.test(location.hash)) {
  appFragment = history.state?.appFragment ?? "";
  showManual();
}
