// The script of orthofit_app.runtime.bridge, which stands in for the shell under `panel serve`.

export function render({ model }) {
  const root = document.documentElement;
  const byId = (id) => document.getElementById(id);
  const notify = (_, ...message) => model.send_msg(message);
  document.body.insertAdjacentHTML("beforeend", `<div id="announcer" role="status"></div><input id="file-input" type="file" hidden>`);

  SHARED_SCRIPTS;

  const decoded = (value) => (value?.base64 ? Uint8Array.from(atob(value.base64), (letter) => letter.charCodeAt(0)) : value);
  const encoded = (blob) =>
    new Promise((resolve) => {
      const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split("base64,")[1] ?? "") });
      reader.readAsDataURL(blob);
    });

  Object.assign(services, {
    addStyles: (css) => document.head.append(Object.assign(document.createElement("style"), { textContent: css })),
    setState: (state) => void (root.dataset.state = state),
    reveal: (selector) => void setTimeout(reveal, 200, selector),
  });
  model.on("msg:custom", async ([service, args, number]) => {
    const answer = await services[service](...args.map(decoded));
    if (number) notify("ui", "answer", number, answer instanceof Blob ? await encoded(answer) : (answer ?? null));
  });
  root.dataset.theme = getSetting("theme") ?? "auto";
  notify("ui", "connected", pageFacts());
}
