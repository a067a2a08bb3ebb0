// A page, or a PDF, with the tables that the parser missed and the extra ones that it gave.
const missedByPage = new Map();
for (const line of data.lines.filter((each) => each.pageId && each.status && !each.unscored)) {
  missedByPage.set(line.pageId, missedByPage.get(line.pageId) ?? []).get(line.pageId).push(line);
}

function pagePicture(page, extras) {
  const picture = pictureView(page, "The page as the parser saw it");
  const tagged = (text) => element("b", {}, text);
  page.ignore.forEach((box) => picture.place(element("i", { className: "region ignored" }, tagged("no label")), box));
  for (const [id, box] of page.boxes) {
    const table = linesById.get(id);
    const state = !table?.cells || table.unscored ? "ignored" : table.status ? "missed" : "found";
    const tag = tagged(state === "ignored" ? "not scored" : `${state}: table ${table.index}`);
    const properties = { className: `region ${state}` };
    picture.place(table ? linkTo({ table: id, tab: "" }, tag, properties) : element("i", properties, tag), box);
  }
  extras.forEach(({ box }, n) => box && picture.place(element("i", { className: "region extra" }, tagged(`extra ${n + 1}`)), box));
  return picture;
}

function showPage(body, page, { extras }) {
  const missed = (missedByPage.get(page.id) ?? []).map((table) =>
    element("li", {}, element("span", { className: "mark number" }, "missed"), " ", linkTo({ table: table.id, tab: "" }, placeOf(table))),
  );
  const grids = extras.map((grid, n) => pane("extra", `Extra table ${n + 1} · ${grid.rows} × ${grid.cols}`, gridOf(grid).view));
  const unstored = page.extra > extras.length && element("p", { className: "muted" }, "To see the extra tables, run hwpgt score on this run.");
  const picture = page.picture && pagePicture(page, extras);
  body.append(
    element("div", { className: "why" }, element("ul", {}, ...missed)),
    element("div", { className: "drawings" }, picture && picturePane("page", "Page", page, picture), element("div", { className: "extras" }, unstored, ...grids)),
  );
  const first = body.querySelector(".region.extra, .region.missed");
  if (first) centre(first);
}
