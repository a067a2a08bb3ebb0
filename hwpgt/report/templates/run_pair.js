// One table's image, truth and prediction. Text reaches the page only as text nodes.
const MOST_NARROW_COLUMNS = 7;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function address([row, col]) {
  return `${row},${col}`;
}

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

// By address: the classes of a marked cell, and what to say about it.
function cellMarks(detail, isPrediction) {
  const truth = new Map(detail.truth.cells.map((cell) => [address(cell), cell[4]]));
  const predicted = new Map(detail.prediction.cells.map((cell) => [address(cell), cell[4]]));
  const broken = new Set((detail.broken ?? []).map(address));
  const marks = new Map();
  for (const cell of detail.wrong) {
    const at = address(cell);
    marks.set(at, {
      className: (cell[2] === "text" ? "text" : "number") + (broken.has(at) ? " broken" : ""),
      title: `${cell[2]}\ntruth: ${truth.get(at)}\npredicted: ${predicted.get(at) ?? "no cell starts here"}`,
    });
  }
  for (const cell of isPrediction ? detail.spurious : []) {
    marks.set(address(cell), { className: "spurious", title: "The truth has no value here" });
  }
  for (const cell of detail.truth.cells.filter((each) => each[6].length)) {
    marks.set(address(cell), { className: "unscored", title: `Not scored: ${cell[6].join(", ")}` });
  }
  return marks;
}

function gridView(grid, marks, shifts) {
  if (!grid.cells.length) return element("p", { className: "muted" }, "No table.");
  const slid = new Map(shifts);
  const length = grid.hidden ? grid.cells.at(-1)[0] + 1 : grid.rows;
  const rows = Array.from({ length }, (_, row) => {
    const k = slid.get(row);
    const label = k ? `${row} ${k > 0 ? "→" : "←"}${Math.abs(k)}` : `${row}`;
    const title = k ? `Values slid ${Math.abs(k)} to the ${k > 0 ? "right" : "left"}` : "";
    return element("tr", { className: k ? "shift" : "" }, element("th", { title }, label));
  });
  for (const cell of grid.cells) {
    const [row, , rowSpan, colSpan, text, superscripts] = cell;
    const properties = { rowSpan, colSpan, ...marks.get(address(cell)) };
    const view = element("td", properties, ...withSuperscripts(text, superscripts));
    view.dataset.at = address(cell);
    rows[row].append(view);
  }
  const numbers = Array.from({ length: grid.cols }, (_, col) => element("th", {}, `${col}`));
  return element(
    "table",
    { className: "cells" },
    grid.hidden && element("caption", {}, `The last ${grid.hidden} cells are not shown.`),
    element("thead", {}, element("tr", {}, element("th", {}), ...numbers)),
    element("tbody", {}, ...rows),
  );
}

function pictureView(detail, marks) {
  const [width, height] = detail.size;
  const image = element("img", { src: detail.image, alt: "The table as the parser saw it" });
  image.style.aspectRatio = width / height;
  const picture = element("div", { className: "picture" }, image);
  for (const cell of detail.truth.cells.filter((each) => each[7])) {
    const [x0, y0, x1, y1] = cell[7];
    const box = element("span", { ...marks.get(address(cell)) });
    const sides = [y0 / height, 1 - x1 / width, 1 - y1 / height, x0 / width];
    box.style.inset = sides.map((share) => `${100 * share}%`).join(" ");
    box.dataset.at = address(cell);
    picture.append(box);
  }
  picture.onclick = () => {
    const zoom = document.getElementById("zoom");
    zoom.replaceChildren(picture.cloneNode(true));
    zoom.onclick = () => zoom.close();
    zoom.showModal();
  };
  return picture;
}

function scrollTogether(scrollers) {
  for (const moved of scrollers) {
    moved.onscroll = () => {
      // Only the pane under the pointer leads, or the panes would chase each other.
      if (!moved.matches(":hover")) return;
      const share = moved.scrollTop / (moved.scrollHeight - moved.clientHeight || 1);
      for (const other of scrollers.filter((each) => each !== moved)) {
        other.scrollTo(moved.scrollLeft, share * (other.scrollHeight - other.clientHeight));
      }
    };
  }
}

function panesView(detail) {
  const { truth, prediction, shifts } = detail;
  const marks = cellMarks(detail, false);
  const pane = (className, label, content) =>
    element(
      "div",
      { className },
      element("div", { className: "label" }, label),
      element("div", { className: "scroll" }, content),
    );
  const isWide = Math.max(truth.cols, prediction.cols) > MOST_NARROW_COLUMNS;
  const panes = element(
    "div",
    { className: isWide ? "panes wide" : "panes" },
    pane("image", "Image", detail.image && pictureView(detail, marks)),
    pane("truth", `Truth · ${truth.rows} × ${truth.cols}`, gridView(truth, marks, shifts)),
    pane(
      "prediction",
      `Prediction · ${prediction.rows} × ${prediction.cols}`,
      gridView(prediction, cellMarks(detail, true), shifts),
    ),
  );
  panes.onmouseover = ({ target }) => {
    const at = target.closest("[data-at]")?.dataset.at;
    panes.querySelectorAll(".pointed").forEach((cell) => cell.classList.remove("pointed"));
    panes.querySelectorAll(`[data-at="${at}"]`).forEach((cell) => cell.classList.add("pointed"));
  };
  scrollTogether([...panes.querySelectorAll(".scroll")]);
  return panes;
}
