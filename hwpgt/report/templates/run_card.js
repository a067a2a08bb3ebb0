// The card of a table or a page: what it is, how it scored, and one of its tabs.
const WORDS = { image: "Entities", truth: "Entities from the true words" };
const slicesOf = (line) => Object.fromEntries(line.slices.map((index) => data.slices[index]));

function placeOf(line) {
  const parts = [
    line.index != null && `table ${line.index}`,
    line.fragment && `part ${line.fragment + 1}`,
    line.page != null && `page ${line.page + 1}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function tabsOf(line) {
  const page = line.whole ? line : linesById.get(line.pageId);
  const entities = Object.entries(line.entities ?? {});
  return new Map([
    ...(line.cells ? [["cells", "Cells"]] : []),
    ...entities.map(([words, { wrong }]) => [words, WORDS[words] + (wrong ? ` (${wrong} differ)` : "")]),
    ...(page ? [["extras", `The ${page.whole}`]] : []),
  ]);
}

function badgesOf(line, tab) {
  const share = (name, count, tone) => count?.[1] && badge(`${name} ${count.join(" / ")}`, wrong(count) ? tone : "good");
  if (tab in WORDS) {
    const { counts, status, undecided } = line.entities[tab];
    return [
      status && badge(status, "bad"),
      undecided && badge(`no true classes: ${undecided}`),
      ...Object.entries(counts).map(([name, count]) => share(name.replace("_", " "), count, "warn")),
    ];
  }
  return [
    line.worse && badge("worse than the baseline", "bad"),
    line.status && badge(line.status, "bad"),
    line.missed && badge(counted(line.missed, "missed table"), "bad"),
    line.extra && badge(counted(line.extra, "extra table"), "bad"),
    share("numbers", line.numbers, "bad"),
    line.shifts && badge(counted(line.shifts, "row shift"), "bad"),
    line.spurious && badge(counted(line.spurious, "spurious number"), "bad"),
    share("cells", line.cells, "warn"),
    line.cells && badge(`TEDS ${(line.teds < 1 ? Math.min(line.teds, 0.999) : 1).toFixed(3)}`),
  ];
}

function headerView(line, tab) {
  const source = data.sources[line.source];
  const { origin, variant, kind } = slicesOf(line);
  const place = [placeOf(line), origin, variant !== "original" && variant, kind, line.id];
  return element(
    "header",
    {},
    element("h3", { title: source }, linkTo({ table: line.id, tab: tab in WORDS ? tab : "" }, source.split("/").at(-1) || line.id)),
    element("span", { className: "place" }, place.filter(Boolean).join(" · ")),
    ...badgesOf(line, tab),
  );
}

// The gate also judges on tables that only the baseline has, of which this run keeps no pair.
function baselineOnlyView(line) {
  const entry = ([row, col, kind, truth, predicted]) =>
    element("li", {}, ...faultLine(kind, becameText(row, col, truth, predicted), true));
  const note = "Only the baseline holds this table: this run was not asked for it, or it has left the dataset.";
  return [element("p", { className: "muted" }, note), whyView(line.brokenTexts, entry, ([, , kind]) => KINDS[kind][1])];
}

function showTab(body, line, tab) {
  const owner = tab === "extras" && !line.whole ? linesById.get(line.pageId) : line;
  const show = { cells: showCells, extras: showPage }[tab] ?? showEntities;
  withItem(owner, tab, (item) => {
    // A page that the parser never saw has no row of extras.
    const isUnseen = tab === "extras" && !owner.extra && !owner.scripts;
    if (item || isUnseen) show(body, owner, item ?? { extras: [] });
    else body.append(absenceView());
  });
}

// Add the card to `parent`, on the tab that is asked for if it has that one.
function showCard(parent, line, asked) {
  const tabs = tabsOf(line);
  const tab = tabs.has(asked) ? asked : [...tabs.keys()][0];
  const links = [...tabs].map(([name, label], n) =>
    linkTo({ table: line.id, tab: n ? name : "" }, label, name === tab ? { ariaCurrent: "true" } : {}),
  );
  const error = tab in WORDS ? line.entities[tab].error : line.error;
  const body = element("div", {});
  parent.append(
    element(
      "article",
      { className: "card pair" },
      headerView(line, tab),
      links.length > 1 && element("nav", { className: "tabs" }, ...links),
      tab === "cells" && line.status && element("p", { className: "bad" }, `No prediction: ${STATUSES[line.status]}.`),
      error && element("p", { className: "bad" }, element("code", {}, error)),
      ...(line.brokenTexts ? baselineOnlyView(line) : []),
      body,
    ),
  );
  if (tab) showTab(body, line, tab);
}
