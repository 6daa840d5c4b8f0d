// AQL's tokens.

import { language, words } from "./tokens.js";

function atLineComment(stream) {
  const spaced = stream.sol() || /\s/.test(stream.string[stream.pos - 1]);
  return stream.match(spaced ? /^(\/\/|--)/ : /^(\/\/|--(\s|$))/);
}

// A test holds the lists equal to the engine's.
export const aql = language({
  name: "aql",
  reserved: words(`
    AGGREGATE ALL AND ANY ASC COLLECT DESC DISTINCT FILTER FOR GRAPH IN INBOUND INSERT INTO LET LIKE
    LIMIT NONE NOT OR OUTBOUND REMOVE REPLACE RETURN SHORTEST_PATH SORT UPDATE UPSERT WINDOW WITH
  `),
  unreserved: words(`
    AT BETWEEN BY COUNT CUBE CURRENT FOLLOWING GROUPING KEEP LEAST OPTIONS ORDER OVER PARTITION
    PRECEDING PRUNE RANGE ROLLUP ROW ROWS SETS TO UNBOUNDED
  `),
  magic: /^%%aql(\s+(-o\s+\S+|--?\w+))*/,
  number: /^(0x[\da-f]+|0b[01]+|(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?)/i,
  quotedName: /^`[^`]*`?/,
  ends: { "/*": /^.*?\*\//, '"': /^(\\.|[^"\\])*"/, "'": /^(\\.|[^'\\])*'/ },
  atLineComment,
  commentTokens: { line: "//", block: { open: "/*", close: "*/" } },
});
