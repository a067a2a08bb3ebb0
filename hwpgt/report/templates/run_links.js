// True and predicted entities and links, drawn over each table's image.
const DRAWINGS_AT_ONCE = 3;
const CLASSES = ["header", "key", "value", "other"];
const NEIGHBOUR_KINDS = ["right", "down"];
const BEND = 0.06;
const extracted = JSON.parse(document.getElementById("links").textContent);
const linkForm = document.getElementById("link-controls");
const linkList = document.getElementById("link-list");
const moreLinks = document.getElementById("more-links");

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function entityShape([label, text, [x0, y0, x1, y1], differs], index) {
  const look = CLASSES.includes(label) ? label : label ? "own" : "other";
  const box = { x: x0 - 3, y: y0 - 3, width: x1 - x0 + 6, height: y1 - y0 + 6 };
  const marks = { class: `${look}-entity${differs ? " differs" : ""}`, "data-entity": index };
  return shape("rect", { ...box, ...marks }, shape("title", {}, `${label ?? "no class"}: ${text}`));
}

// Bent, since the links of one row or column would otherwise lie on one another.
function linkShape([source, target, kind, differs], entities) {
  const centre = ([, , [x0, y0, x1, y1]]) => [(x0 + x1) / 2, (y0 + y1) / 2];
  const [[x0, y0], [x1, y1]] = [centre(entities[source]), centre(entities[target])];
  const bend = [(x0 + x1) / 2 + BEND * (y1 - y0), (y0 + y1) / 2 - BEND * (x1 - x0)];
  return shape("path", {
    d: `M${x0},${y0} Q${bend} ${x1},${y1}`,
    class: `${extracted.kinds[kind]}${differs ? " differs" : ""}`,
    "data-ends": `${source} ${target}`,
  });
}

function drawingView(table, side, label) {
  const [source, width, height] = extracted.images[table.id];
  const { entities, links } = table[side];
  const wantsNeighbours = linkForm.links.value === "neighbours";
  const shown = links
    .filter(([, , kind]) => NEIGHBOUR_KINDS.includes(extracted.kinds[kind]) === wantsNeighbours)
    .filter(([, , , differs]) => differs || !linkForm.faults.checked)
    .sort((a, b) => a[3] - b[3]);
  const dots = [...new Set(shown.map(([, target]) => target))].map((target) => {
    const [x0, y0, x1, y1] = entities[target][2];
    return shape("path", { d: `M${(x0 + x1) / 2},${(y0 + y1) / 2} h0`, class: "dot" });
  });
  const drawing = shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, class: "drawing", role: "img", "aria-label": label },
    shape("image", { href: source, width, height }),
  );
  // One by one: a large table has more links than a call may have arguments.
  entities.forEach((entity, index) => drawing.append(entityShape(entity, index)));
  shown.forEach((link) => drawing.append(linkShape(link, entities)));
  dots.forEach((dot) => drawing.append(dot));
  drawing.onmouseover = ({ target }) => {
    const index = target.dataset.entity;
    drawing.classList.toggle("focused", index !== undefined);
    drawing.querySelectorAll(".own-link").forEach((link) => link.classList.remove("own-link"));
    drawing.querySelectorAll(`[data-ends~="${index}"]`).forEach((link) => link.classList.add("own-link"));
  };
  drawing.onmouseleave = () => drawing.classList.remove("focused");
  const scroll = element("div", { className: "scroll" }, drawing);
  return element("div", { className: side }, element("div", { className: "label" }, label), scroll);
}

function extractionView(table) {
  const place = [`table ${table.table_index}`, table.origin, table.variant !== "original" && table.variant, table.id];
  const counts = Object.entries(table.counts).filter(([, [, all]]) => all);
  const panes = element(
    "div",
    { className: "drawings" },
    drawingView(table, "truth", "Truth"),
    drawingView(table, "prediction", "Prediction"),
  );
  scrollTogether([...panes.querySelectorAll(".scroll")]);
  return element(
    "article",
    { className: "card pair" },
    element(
      "header",
      {},
      element("h3", { title: table.source }, table.source.split("/").at(-1)),
      element("span", { className: "place" }, place.filter(Boolean).join(" · ")),
      table.status !== "predicted" && badge(table.status, "bad"),
      table.undecided && badge(`no true classes: ${table.undecided}`),
      ...counts.map(([name, count]) => badge(`${name} ${count.join(" / ")}`, wrong(count) ? "warn" : "good")),
    ),
    table.error && element("p", { className: "bad" }, element("code", {}, table.error)),
    panes,
  );
}

function showDrawings(count) {
  const tables = extracted.tables[linkForm.words.value];
  linkList.append(...tables.slice(linkList.childElementCount, count).map(extractionView));
  moreLinks.hidden = linkList.childElementCount === tables.length;
}

linkForm.oninput = () => {
  const count = linkList.childElementCount;
  linkList.replaceChildren();
  showDrawings(count);
};
moreLinks.onclick = () => showDrawings(linkList.childElementCount + DRAWINGS_AT_ONCE);
showDrawings(DRAWINGS_AT_ONCE);
