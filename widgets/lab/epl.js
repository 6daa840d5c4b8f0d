// EPL's tokens.

import { language, words } from "./tokens.js";

const UNITS = words(`
  ms millisecond milliseconds s sec secs second seconds m min mins minute minutes h hour hours
  d day days
`);

// A test holds the lists to the engine's grammar.
export const epl = language({
  name: "epl",
  reserved: words(`
    AND AS BETWEEN BY CASE CREATE DISTINCT ELSE FROM GROUP HAVING HOPPING IN IS LIKE NOT OR PATTERN
    REPEAT SELECT SEQ SLIDING STRICT THEN TUMBLING WATERMARK WHEN WHERE WINDOW WITHIN
  `),
  unreserved: words(`
    ACTION AFTER ALERT ANY END EVENT EVENTS LAST MATCH NAME NEXT ON PAST ROW RULE SEQUENCE SESSION
    SEVERITY SKIP TO TOLERANCE
  `),
  magic: /^%%epl.*/,
  // A duration is one number, unit and all.
  number: new RegExp(`^(\\d+(\\.\\d*)?|\\.\\d+)(e[-+]?\\d+|\\s*(${[...UNITS].join("|")})\\b)?`, "i"),
  quotedName: /^"[^"]*"?/,
  ends: { "'": /^[^']*'/ },
  atLineComment: (stream) => stream.match("--"),
  commentTokens: { line: "--" },
});
