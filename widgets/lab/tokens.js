// What the tokenisers of AQL and EPL have in common, as a CodeMirror stream parser.

export const words = (text) => new Set(text.trim().split(/\s+/));

const ATOMS = words(`FALSE NULL TRUE`);
const NAME = /^[\p{L}_$][\p{L}\p{N}_$]*/u;

/**
 * `reserved` words are keywords in any case. `unreserved` ones can also be names, so only capitals
 * count. `ends` maps what opens a comment or a string to the pattern for the rest of it.
 */
export function language(syntax) {
  /** The rest of a comment or a string, which may go on over several lines. */
  function enclosed(stream, state) {
    const style = state.open === "/*" ? "comment" : "string";
    if (stream.match(syntax.ends[state.open])) state.open = null;
    else stream.skipToEnd();
    return style;
  }

  function word(stream, afterDot) {
    const text = stream.current();
    if (afterDot) return "propertyName";
    if (ATOMS.has(text.toUpperCase())) return "atom";
    if (syntax.reserved.has(text.toUpperCase())) return "keyword";
    if (stream.match(/^\(/, false)) return "builtin";
    return syntax.unreserved.has(text) ? "keyword" : "variableName";
  }

  function token(stream, state) {
    if (state.open) return enclosed(stream, state);
    if (stream.eatSpace()) return null;
    const { afterDot } = state;
    state.afterDot = false;
    if (stream.match(syntax.magic)) return "meta";
    if (syntax.atLineComment(stream)) {
      stream.skipToEnd();
      return "comment";
    }
    if (Object.keys(syntax.ends).some((start) => stream.match(start))) {
      state.open = stream.current();
      return enclosed(stream, state);
    }
    if (stream.match(syntax.quotedName)) return afterDot ? "propertyName" : "variableName";
    if (stream.match(/^@@?[\p{L}\p{N}_]*/u)) return "meta";
    if (stream.match("..")) return "operator";
    if (stream.match(syntax.number)) return "number";
    if (stream.match(NAME)) return word(stream, afterDot);
    if (stream.match(/^[-+*/%=!<>~&|?]+?/)) return "operator";
    state.afterDot = stream.next() === ".";
    return null;
  }

  return {
    name: syntax.name,
    startState: () => ({ open: null, afterDot: false }),
    token,
    languageData: { commentTokens: syntax.commentTokens },
  };
}
