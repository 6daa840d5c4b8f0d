// A prebuilt JupyterLab extension without a build: this is the container that Lab's loader expects.
// The files stay out of a `static` folder, which Lab lets browsers cache for a year.
(() => {
  const here = document.currentScript.src;
  const MODULES = ["highlighting.js", "fallback.js"];
  let scope;
  const shared = async (name) => (await Object.values(scope[name])[0].get())();

  (window._JUPYTERLAB ??= {}).workbench = {
    init(given) {
      scope = given;
    },
    async get() {
      const create = async (path) => (await import(new URL(path, here))).createPlugin(shared);
      const plugins = await Promise.all(MODULES.map(create));
      return () => ({ __esModule: true, default: plugins });
    },
  };
})();
