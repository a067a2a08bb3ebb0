// True and predicted entities and links, drawn over a table's image.
const CLASSES = ["header", "key", "value", "other"];
const NEIGHBOUR_KINDS = ["right", "down"];
const BEND = 0.06;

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
    class: `${kind}${differs ? " differs" : ""}`,
    "data-ends": `${source} ${target}`,
  });
}

function drawingView(line, { entities, links }, label, said) {
  const { source, width, height } = pictureOf(line);
  const view = currentView();
  const shown = links
    .filter(([, , kind]) => NEIGHBOUR_KINDS.includes(kind) === (view.links === "neighbours"))
    .filter(([, , , differs]) => differs || !view.differing)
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
  drawing.onmouseover = drawing.onclick = ({ target }) => {
    const index = target.dataset.entity;
    drawing.classList.toggle("focused", index !== undefined);
    drawing.querySelectorAll(".own-link").forEach((link) => link.classList.remove("own-link"));
    drawing.querySelectorAll(`[data-ends~="${index}"]`).forEach((link) => link.classList.add("own-link"));
    if (index !== undefined) said.textContent = target.textContent;
  };
  drawing.onmouseleave = () => drawing.classList.remove("focused");
  return drawing;
}

// In words: the entities and the header or key links that one side has and the other lacks.
function differencesOf(item) {
  const quoted = ([, text]) => quotedPair(text, "")[0];
  const sides = [[item.truth, "missed"], [item.prediction, "wrong"]];
  const ofEntities = sides.flatMap(([{ entities }, verdict], side) =>
    entities.flatMap((entity, index) => (entity[3] ? [[`${verdict} ${entity[0]}`, quoted(entity), side, index]] : [])),
  );
  const ofLinks = sides.flatMap(([{ entities, links }, verdict], side) =>
    links
      .filter(([, , kind, differs]) => differs && !NEIGHBOUR_KINDS.includes(kind))
      .map(([from, to]) => [`${verdict} link`, `${quoted(entities[from])} to ${quoted(entities[to])}`, side, from]),
  );
  return [...ofEntities, ...ofLinks];
}

function showEntities(body, line, item) {
  const view = currentView();
  const said = element("p", { className: "said", role: "status" });
  const drawings = SIDES.map((side) => drawingView(line, item[side], side, said));
  const panes = element("div", { className: "drawings" }, pane("truth", "Truth", drawings[0]), pane("prediction", "Prediction", drawings[1]));
  const differences = differencesOf(item);
  const reveal = ([, , side, index]) => {
    const target = drawings[side].querySelector(`[data-entity="${index}"]`);
    panes.leader = target.closest(".scroll");
    centre(target);
    return target;
  };
  const entry = (difference) => {
    const onclick = () => drawings[difference[2]].onclick({ target: reveal(difference) });
    const name = element("span", { className: "mark differs" }, difference[0]);
    return element("li", {}, element("button", { type: "button", onclick }, name, ` ${difference[1]}`));
  };
  const isOfNeighbours = view.links === "neighbours";
  const here = body.closest("dialog") ? {} : { table: "", tab: "" };
  const legend = element(
    "p",
    { className: "legend" },
    ...CLASSES.map((label) => element("span", { className: `mark ${label}-entity` }, label)),
    element("span", { className: "muted" }, "A link ends in a dot. Pick an entity to see its links alone."),
    linkTo({ ...here, links: isOfNeighbours ? "" : "neighbours" }, isOfNeighbours ? "Show header and key links" : "Show neighbour links"),
    linkTo({ ...here, differing: view.differing ? "" : "1" }, view.differing ? "Show right links too" : "Show only links that differ"),
  );
  body.append(whyView(differences, entry, ([name]) => name), panes, said, legend);
  scrollTogether(panes);
  if (differences.length) reveal(differences[0]);
}
