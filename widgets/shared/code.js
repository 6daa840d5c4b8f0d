// The code that reproduces what a view shows, from its action `_read_code`.

import { h } from "./dom.js";
import { popUp } from "./menu.js";

export function openCode(view, anchor, languages) {
  const code = h("pre", { tabindex: 0 });
  async function choose(language) {
    code.textContent = await view.call("_read_code", { language });
    tabs.forEach((tab) => (tab.ariaPressed = tab.textContent === languages[language]));
    copy.textContent = "Copy";
  }
  const tabs = Object.entries(languages).map(([language, label]) =>
    h("button.wb-button", { onclick: () => choose(language) }, label),
  );
  function onclick() {
    // The clipboard API is missing where Lab is served over plain HTTP.
    getSelection().selectAllChildren(code);
    if (document.execCommand("copy")) copy.textContent = "Copied";
  }
  const copy = h("button.wb-button", { onclick, autofocus: "" }, "Copy");
  const bar = h(".wb-bar", {}, tabs, h(".wb-spacer"), copy);
  popUp(view, anchor, h(".wb-menu.wb-code", { role: "dialog", "aria-label": "Code" }, bar, code));
  choose("python");
}
