// Colours a cell as AQL or EPL for as long as it starts with `%%aql` or `%%epl`.

import { aql } from "./aql.js";
import { epl } from "./epl.js";

const MAGIC = /^\s*%%(aql|epl)(\s|$)/;
const MAGIC_CHARACTERS = 100;

export async function createPlugin(shared) {
  const { EditorExtensionRegistry, IEditorExtensionRegistry } =
    await shared("@jupyterlab/codemirror");
  const { Compartment, EditorState, Prec } = await shared("@codemirror/state");
  const { StreamLanguage } = await shared("@codemirror/language");
  const define = (parser) => Prec.highest(StreamLanguage.define(parser));
  const languages = { aql: define(aql), epl: define(epl) };
  const none = [];
  const languageOf = (text) => languages[MAGIC.exec(text)?.[1]] ?? none;

  function follow(initialText) {
    const compartment = new Compartment();
    const switcher = EditorState.transactionExtender.of(({ newDoc, startState }) => {
      const wanted = languageOf(newDoc.sliceString(0, MAGIC_CHARACTERS));
      if (compartment.get(startState) === wanted) return null;
      return { effects: compartment.reconfigure(wanted) };
    });
    return [compartment.of(languageOf(initialText)), switcher];
  }

  return {
    id: "workbench:highlighting",
    description: "Highlights %%aql and %%epl cells.",
    autoStart: true,
    requires: [IEditorExtensionRegistry],
    activate(_app, extensions) {
      extensions.addExtension({
        name: "workbench:highlighting",
        factory: ({ model }) =>
          EditorExtensionRegistry.createImmutableExtension(follow(model.sharedModel.getSource())),
      });
    },
  };
}
