// Every widget's `_esm`. It imports the widget's module from the files that the kernel sent once.
// Those modules may import each other by relative path, in double quotes and without cycles.

const IMPORT = /^(import .* from |} from )"(\.[^"]+)"/gm;

function linker(files) {
  const urls = new Map();
  return function link(path) {
    if (!urls.has(path)) {
      const resolve = (target) => new URL(target, `file:///${path}`).pathname.slice(1);
      const text = files[path].replace(IMPORT, (_, head, to) => `${head}"${link(resolve(to))}"`);
      urls.set(path, URL.createObjectURL(new Blob([text], { type: "text/javascript" })));
    }
    return urls.get(path);
  };
}

function addStyles(files) {
  const sheets = Object.keys(files).filter((path) => path.endsWith(".css"));
  sheets.sort((a, b) => b.startsWith("shared/") - a.startsWith("shared/"));
  const style = document.createElement("style");
  style.textContent = sheets.map((path) => files[path]).join("\n");
  document.head.append(style);
}

async function render({ model, el, host, signal }) {
  const sources = await host.getModel(model.get("_sources"));
  const linkers = (globalThis.workbenchLinkers ??= new Map());
  const digest = sources.get("digest");
  if (!linkers.has(digest)) {
    linkers.set(digest, linker(sources.get("files")));
    addStyles(sources.get("files"));
  }
  const link = linkers.get(digest);
  const { View } = await import(link("shared/view.js"));
  const module = await import(link(model.get("_module")));
  new View(model, el, signal).start(module.render);
}

export default { render };
