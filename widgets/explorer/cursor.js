// Moving the focus over a table whose cells may span several rows and columns.

/** The table's cells by row and column. A spanning cell is at every place that it covers. */
function layOut(table) {
  const places = [...table.rows].map(() => []);
  for (const { rowIndex, cells } of table.rows) {
    let column = 0;
    for (const cell of cells) {
      while (places[rowIndex][column]) column++;
      for (let down = 0; down < cell.rowSpan; down++) {
        for (let across = 0; across < cell.colSpan; across++) {
          places[rowIndex + down][column + across] = cell;
        }
      }
    }
  }
  return places;
}

/** The nearest cell that takes the focus in a direction, if there is one. */
export function neighbour(table, cell, down, across) {
  const places = layOut(table);
  let row = cell.parentElement.rowIndex;
  let column = places[row].indexOf(cell);
  for (;;) {
    const next = places[(row += down)]?.[(column += across)];
    if (!next || (next !== cell && next.hasAttribute("tabindex"))) return next;
  }
}
