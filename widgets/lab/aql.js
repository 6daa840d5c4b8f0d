// AQL's tokens, as a CodeMirror stream parser.

const words = (text) => new Set(text.trim().split(/\s+/));

// Keywords in any case. A test holds the three lists together equal to the engine's.
const RESERVED = words(`
  AGGREGATE ALL AND ANY ASC COLLECT DESC DISTINCT FILTER FOR GRAPH IN INBOUND INSERT INTO LET LIKE
  LIMIT NONE NOT OR OUTBOUND REMOVE REPLACE RETURN SHORTEST_PATH SORT UPDATE UPSERT WINDOW WITH
`);
// These can also be names, so only capitals count as the keyword.
const UNRESERVED = words(`
  AT BETWEEN BY COUNT CUBE CURRENT FOLLOWING GROUPING KEEP LEAST OPTIONS ORDER OVER PARTITION
  PRECEDING RANGE ROLLUP ROW ROWS SETS UNBOUNDED
`);
const ATOMS = words(`FALSE NULL TRUE`);

const NAME = /^[\p{L}_$][\p{L}\p{N}_$]*/u;
const NUMBER = /^(0x[\da-f]+|0b[01]+|(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?)/i;
const ENDS = { "/*": /^.*?\*\//, '"': /^(\\.|[^"\\])*"/, "'": /^(\\.|[^'\\])*'/ };

/** The rest of a comment or a string, which may go on over several lines. */
function enclosed(stream, state) {
  const style = state.open === "/*" ? "comment" : "string";
  if (stream.match(ENDS[state.open])) state.open = null;
  else stream.skipToEnd();
  return style;
}

function atLineComment(stream) {
  const spaced = stream.sol() || /\s/.test(stream.string[stream.pos - 1]);
  return stream.match(spaced ? /^(\/\/|--)/ : /^(\/\/|--(\s|$))/);
}

function word(stream, afterDot) {
  const text = stream.current();
  if (afterDot) return "propertyName";
  if (ATOMS.has(text.toUpperCase())) return "atom";
  if (RESERVED.has(text.toUpperCase())) return "keyword";
  if (stream.match(/^\(/, false)) return "builtin";
  return UNRESERVED.has(text) ? "keyword" : "variableName";
}

function token(stream, state) {
  if (state.open) return enclosed(stream, state);
  if (stream.eatSpace()) return null;
  const { afterDot } = state;
  state.afterDot = false;
  if (stream.match(/^%%aql(\s+(-o\s+\S+|--?\w+))*/)) return "meta";
  if (atLineComment(stream)) {
    stream.skipToEnd();
    return "comment";
  }
  if (stream.match(/^(\/\*|["'])/)) {
    state.open = stream.current();
    return enclosed(stream, state);
  }
  if (stream.match(/^`[^`]*`?/)) return afterDot ? "propertyName" : "variableName";
  if (stream.match(/^@@?[\p{L}\p{N}_]*/u)) return "meta";
  if (stream.match("..")) return "operator";
  if (stream.match(NUMBER)) return "number";
  if (stream.match(NAME)) return word(stream, afterDot);
  if (stream.match(/^[-+*/%=!<>~&|?]+?/)) return "operator";
  state.afterDot = stream.next() === ".";
  return null;
}

export const aql = {
  name: "aql",
  startState: () => ({ open: null, afterDot: false }),
  token,
  languageData: { commentTokens: { line: "//", block: { open: "/*", close: "*/" } } },
};
