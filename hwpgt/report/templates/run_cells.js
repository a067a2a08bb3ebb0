// One table's image, truth and prediction, with each fault marked and put into words.
const MOST_NARROW_COLUMNS = 7;
const QUOTED_CHARACTERS = 40;
const QUOTED_BEFORE_DIFFERENCE = 12;
const SIDES = ["truth", "prediction"];

// For each kind of fault, its mark and its name.
const KINDS = {
  invented_row: ["invented", "invented row"],
  dropped_row: ["dropped", "dropped row"],
  invented_column: ["invented", "invented column"],
  dropped_column: ["dropped", "dropped column"],
  row_shift: ["shift", "shifted row"],
  column_shift: ["shift", "vertical shift"],
  moved: ["number", "moved number"],
  sign: ["number", "wrong sign"],
  digits: ["number", "wrong digits"],
  unit: ["number", "wrong unit"],
  missing: ["number", "missing number"],
  spurious: ["spurious", "spurious number"],
  span: ["span", "wrong span"],
  text: ["text", "wrong text"],
};

function withSuperscripts(text, ranges) {
  const characters = [...text]; // Ranges count code points, not UTF-16 units.
  const parts = [];
  let done = 0;
  for (const [start, end] of ranges.filter(([from, to]) => from < to)) {
    parts.push(characters.slice(done, start).join(""));
    parts.push(element("sup", {}, characters.slice(Math.max(start, done), end).join("")));
    done = Math.max(done, end);
  }
  return [...parts, characters.slice(done).join("")];
}

// A drawn grid, with the cell that covers a slot, the cells of a row or column, and its heading.
function gridOf(grid, dataRows) {
  const length = grid.hidden ? grid.cells.at(-1)[0] + 1 : grid.rows;
  const kept = dataRows && new Set(dataRows);
  const rows = Array.from({ length }, (_, row) =>
    element("tr", { className: kept && !kept.has(row) ? "skipped" : "" }, element("th", {}, `${row}`)),
  );
  const heads = Array.from({ length: grid.cols }, (_, col) => element("th", {}, `${col}`));
  const slots = rows.map(() => []);
  const cells = grid.cells.map(([row, col, rowSpan, colSpan, text, superscripts, flags, box]) => {
    const view = element("td", { rowSpan, colSpan }, ...withSuperscripts(text, superscripts));
    const cell = { row, col, rowSpan, colSpan, text, flags, box, views: [view] };
    if (flags.length) view.className = "unscored";
    slots.slice(row, row + rowSpan).forEach((slot) => {
      for (let x = col; x < col + colSpan; x++) slot[x] = cell;
    });
    rows[row].append(view);
    return cell;
  });
  const head = element("thead", {}, element("tr", {}, element("th", {}), ...heads));
  const caption = grid.hidden && element("caption", {}, `The last ${grid.hidden} cells are not shown.`);
  const body = element("tbody", {});
  rows.forEach((row) => body.append(row));
  return {
    cells,
    view: cells.length
      ? element("table", { className: "cells" }, caption, head, body)
      : element("p", { className: "muted" }, "No table."),
    at: (row, col) => slots[row]?.[col],
    inRow: (row) => cells.filter((cell) => cell.row === row),
    inColumn: (col) => cells.filter((cell) => cell.col === col),
    heading: (row, col) => (row === null ? heads[col] : rows[row]?.firstChild),
  };
}

// A fault's row as [row, null], or its column as [null, col]. That of a single cell has neither.
function lineOf(kind, [row, col]) {
  if (kind === "row_shift" || col === null) return [row, null];
  return kind === "column_shift" || row === null ? [null, col] : undefined;
}

// A shift takes in the cells from its place onward.
function cellsOf(grid, kind, place) {
  const line = place && lineOf(kind, place);
  if (!line) return [place && grid.at(...place)].filter(Boolean);
  const cells = line[0] === null ? grid.inColumn(line[1]) : grid.inRow(line[0]);
  return cells.filter((cell) => cell.row >= place[0] && cell.col >= place[1]);
}

// Two long texts are quoted from just before they part.
function quotedPair(...texts) {
  const [a, b] = texts.map((text) => [...(text ?? "").replace(/\s+/g, " ").trim()]);
  let [x, y] = [0, 0];
  while (x < a.length && y < b.length && (a[x] === b[y] || a[x] === " " || b[y] === " ")) {
    [x, y] = [x + (a[x] === b[y] || a[x] === " "), y + (a[x] === b[y] || b[y] === " ")];
  }
  return [[a, x], [b, y]].map(([letters, parting], side) => {
    if (texts[side] == null) return "no cell";
    if (!letters.length) return "a blank";
    const start = letters.length > QUOTED_CHARACTERS ? Math.max(0, parting - QUOTED_BEFORE_DIFFERENCE) : 0;
    const end = start + QUOTED_CHARACTERS;
    return `“${start ? "…" : ""}${letters.slice(start, end).join("")}${end < letters.length ? "…" : ""}”`;
  });
}

function becameText(row, col, truth, predicted) {
  return `row ${row}, column ${col}: ${quotedPair(truth, predicted).join(" became ")}`;
}

function sentenceOf({ kind, places, cells, k }) {
  const [row, col] = places[0] ?? places[1];
  const slid = `values slid ${Math.abs(k)}`;
  if (kind === "row_shift") return `row ${row}, from column ${col}: ${slid} to the ${k > 0 ? "right" : "left"}`;
  if (kind === "column_shift") return `column ${col}, from row ${row}: ${slid} ${k > 0 ? "down" : "up"}`;
  if (row === null || col === null) {
    const line = row === null ? `column ${col}` : `row ${row}`;
    const [texts] = quotedPair(cells.flat().map((cell) => cell.text).filter(Boolean).join(" | "), "");
    return `${line} of the ${places[0] ? "truth" : "prediction"} has no counterpart: ${texts}`;
  }
  if (kind === "span") {
    const spans = cells.map(([cell]) => (cell ? `${cell.rowSpan} × ${cell.colSpan}` : "?"));
    return `row ${row}, column ${col}: a cell of ${spans.join(" became ")}`;
  }
  const texts = cells.map(([cell], side) => (startsAt(cell, places[side]) ? cell.text : null));
  if (kind !== "spurious") texts[0] = cells[0][0]?.text;
  return becameText(row, col, ...texts);
}

function startsAt(cell, place) {
  return Boolean(cell) && cell.row === place[0] && cell.col === place[1];
}

function mark(fault, grids) {
  const { kind, places, cells, k } = fault;
  const [look] = KINDS[kind];
  places.forEach((place, side) => {
    if (!place || (kind === "spurious" && !side)) return;
    const line = lineOf(kind, place);
    const heading = line && grids[side].heading(...line);
    if (heading) {
      heading.classList.add(look);
      const arrow = (line[0] === null ? "↑↓" : "←→")[+(k > 0)];
      heading.append(k ? ` ${arrow}${Math.abs(k)}` : side ? " +" : " −");
    }
    for (const cell of cells[side]) {
      // A merged cell of the prediction is not wrong itself for covering a wrong place.
      if (side && !line && !startsAt(cell, place)) continue;
      (cell.faults ??= []).push(fault);
      const looks = [look === "shift" ? kind : look, fault.isBroken && "broken"].filter(Boolean);
      cell.views.forEach((view) => view.classList.add(...looks));
    }
  });
}

function faultLine(kind, text, isBroken) {
  const [look, name] = KINDS[kind];
  const broken = isBroken && element("span", { className: "mark broken" }, "right in the baseline");
  return [element("span", { className: `mark ${look}` }, name), ` ${text}`, broken && " ", broken];
}

function faultsView(faults, point) {
  const entry = (fault) => {
    const parts = faultLine(fault.kind, sentenceOf(fault), fault.isBroken);
    const button = element("button", { type: "button", onclick: () => point(fault.cells, true) }, ...parts);
    return element("li", {}, button);
  };
  return whyView(faults, entry, ({ kind }) => KINDS[kind][1]);
}

// First a cause of each kind, then what the gate names. Further shifts only repeat the first.
function putInOrder(faults, broken) {
  const seen = new Set();
  for (const fault of faults) {
    const { kind, places, cells, k } = fault;
    const isBlameless = k && broken.size && !cells[0].some((cell) => broken.has(`${cell.row},${cell.col}`));
    const isCause = lineOf(kind, places[0] ?? places[1]) && !isBlameless && !seen.has(kind);
    if (isCause) seen.add(kind);
    fault.urgency = isCause ? 2 : k ? -1 : +fault.isBroken;
  }
  faults.sort((a, b) => b.urgency - a.urgency);
}

// Fill `body`, which is already on the page, since the panes are scrolled to the first fault.
function showCells(body, line, item) {
  const grids = SIDES.map((side, n) => gridOf(item[side], item.dataRows?.[n]));
  const picture = line.picture && pictureView(line, "The table as the parser saw it");
  for (const cell of picture ? grids[0].cells.filter((each) => each.box) : []) {
    cell.views.push(picture.place(element("span", {}), cell.box));
  }
  const broken = new Set(line.broken?.map(String));
  const faults = item.faults.map(([kind, truth, prediction, k]) => {
    const places = [truth, prediction];
    const cells = places.map((place, side) => cellsOf(grids[side], kind, place));
    return { kind, places, cells, k, isBroken: KINDS[kind][0] === "number" && broken.has(`${truth}`) };
  });
  faults.forEach((fault) => mark(fault, grids));
  putInOrder(faults, broken);

  const size = (side) => `${item[side].rows} × ${item[side].cols}`;
  const isWide = Math.max(item.truth.cols, item.prediction.cols) > MOST_NARROW_COLUMNS;
  const panes = element(
    "div",
    { className: isWide ? "panes wide" : "panes" },
    picture && picturePane("image", "Image", line, picture),
    pane("truth", `Truth · ${size("truth")}`, grids[0].view),
    pane("prediction", `Prediction · ${size("prediction")}`, grids[1].view),
  );
  const point = (cells, shouldScroll) => {
    panes.querySelectorAll(".pointed").forEach((view) => view.classList.remove("pointed"));
    cells.flat().forEach((cell) => cell.views.forEach((view) => view.classList.add("pointed")));
    panes.leader = null;
    if (shouldScroll) cells.forEach(([cell]) => cell?.views.forEach(centre));
  };
  // The scores compare the nth row with data on one side with the nth on the other.
  const twinOf = ({ row, col }, side) => {
    const rows = item.dataRows;
    return grids[1 - side].at(rows ? rows[1 - side][rows[side].indexOf(row)] : row, col);
  };
  // A side that has no part in a fault is scrolled to the same height as the other.
  const reveal = (cells, shouldScroll) => {
    point(cells, shouldScroll);
    const side = cells[0].length ? 0 : 1;
    if (!cells[1 - side].length && cells[side].length) {
      (twinOf(cells[side][0], side) ?? grids[1 - side].cells.at(-1))?.views.forEach(centre);
    }
  };
  const said = element("p", { className: "said", role: "status" });
  grids.forEach((grid, side) => {
    for (const cell of grid.cells) {
      const both = () => [[cell], [twinOf(cell, side)].filter(Boolean)];
      const explain = () => {
        point(both());
        both()[1].forEach((twin) => centre(twin.views[0]));
        const own = (cell.faults ?? []).flatMap((f) => [...faultLine(f.kind, sentenceOf(f), f.isBroken), " "]);
        const flags = cell.flags.length && `Not scored: ${cell.flags.join(", ")}`;
        said.replaceChildren(...[...own, flags].filter(Boolean));
      };
      cell.views.forEach((view) => Object.assign(view, { onclick: explain, onmouseover: () => point(both()) }));
    }
  });
  const raw = item.raw && element("details", {}, element("summary", {}, "Raw output"), element("pre", {}, item.raw));
  const isUnexplained = line.wrongGrid && !line.status && !faults.length;
  const why = isUnexplained
    ? element("p", { className: "muted" }, "The grids differ only in cells or rows that hold no value.")
    : faultsView(faults, reveal);
  const warnings = item.warnings.map((text) => element("p", { className: "muted warning" }, `The parser warned: ${text}`));
  body.append(...[...warnings, why, panes, said, raw].filter(Boolean));
  scrollTogether(panes);
  if (faults.length) reveal(faults[0].cells, true);
}
