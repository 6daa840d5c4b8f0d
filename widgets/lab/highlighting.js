// Colours a cell as AQL for as long as it starts with `%%aql`.

import { aql } from "./aql.js";

const MAGIC = /^\s*%%aql(\s|$)/;
const MAGIC_CHARACTERS = 100;

export async function createPlugin(shared) {
  const { EditorExtensionRegistry, IEditorExtensionRegistry } =
    await shared("@jupyterlab/codemirror");
  const { Compartment, EditorState, Prec } = await shared("@codemirror/state");
  const { StreamLanguage } = await shared("@codemirror/language");
  const language = Prec.highest(StreamLanguage.define(aql));
  const none = [];
  const languageOf = (text) => (MAGIC.test(text) ? language : none);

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
    description: "Highlights %%aql cells.",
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
