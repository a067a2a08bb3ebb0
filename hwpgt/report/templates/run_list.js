// The list of tables. Only a page of it is ever built, which keeps a large run quick.
const PAGE_SIZE = 15;
const listing = JSON.parse(document.getElementById("listing").textContent);
const form = document.querySelector(".controls");
const list = document.getElementById("list");
const more = document.getElementById("more");

const wrong = ([right, all]) => all - right;
const share = ([right, all]) => (all ? right / all : Infinity);
const numbersWith = (error) => [`Numbers: ${error}`, (table) => table.errors?.[error]];
const FAULTS = {
  "": ["All tables", () => true],
  worse: ["Worse than the baseline", (table) => table.worse],
  numbers: ["Wrong numbers", (table) => wrong(table.numbers)],
  ...Object.fromEntries(
    Object.keys(Object.assign({}, ...listing.tables.map((table) => table.errors)))
      .map((error) => [error, numbersWith(error)]),
  ),
  shifts: ["Shifted rows", (table) => table.shifts],
  spurious: ["Spurious numbers", (table) => table.spurious],
  grid: ["Wrong structure", (table) => table.wrongGrid],
  missed: ["No prediction", (table) => table.status],
  perfect: ["All right", (table) => !table.wrongGrid && !wrong(table.cells)],
};
// The listing comes in the first order, and sorting is stable.
const ORDERS = {
  "Most wrong numbers": () => 0,
  "Lowest numeric match": (table) => share(table.numbers),
  "Most row shifts": (table) => -(table.shifts ?? 0),
  "Lowest cell match": (table) => share(table.cells),
  "Lowest TEDS": (table) => table.teds,
};
const folded = (text) => text.normalize("NFC").toLowerCase();
const sources = listing.sources.map(folded);
let matches = [];

function badge(text, tone = "") {
  return element("span", { className: `badge ${tone}` }, text);
}

function headerView(table) {
  const source = listing.sources[table.source];
  const slices = Object.fromEntries(table.slices.map((index) => listing.slices[index]));
  const place = [
    `table ${table.index}`,
    table.fragment && `part ${table.fragment + 1}`,
    table.page !== null && `page ${table.page + 1}`,
    slices.origin,
    slices.variant !== "original" && slices.variant,
    slices.kind,
    table.id,
  ];
  return element(
    "header",
    {},
    element("h3", { title: source }, source.split("/").at(-1)),
    element("span", { className: "place" }, place.filter(Boolean).join(" · ")),
    table.worse && badge("worse than the baseline", "bad"),
    table.status && badge(table.status, "bad"),
    table.numbers[1] &&
      badge(`numbers ${table.numbers.join(" / ")}`, wrong(table.numbers) ? "bad" : "good"),
    table.shifts && badge(`row shifts ${table.shifts}`, "bad"),
    badge(`cells ${table.cells.join(" / ")}`, wrong(table.cells) ? "warn" : "good"),
    badge(`TEDS ${(table.teds < 1 ? Math.min(table.teds, 0.999) : 1).toFixed(3)}`),
  );
}

function tableView(table) {
  const detail = listing.details[table.id];
  const rawView = () =>
    element("details", {}, element("summary", {}, "Raw output"), element("pre", {}, detail.raw));
  return element(
    "article",
    { className: "card pair" },
    headerView(table),
    table.error && element("p", { className: "bad" }, element("code", {}, table.error)),
    detail && panesView(detail),
    detail?.raw && rawView(),
    !detail && element("p", { className: "muted" }, "Scores only. A higher --details shows it in full."),
  );
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + PAGE_SIZE).map(tableView));
  more.hidden = list.childElementCount === matches.length;
  const counts = [list.childElementCount, matches.length].map((n) => n.toLocaleString("en"));
  document.getElementById("shown").value = counts.join(" of ");
}

function refresh() {
  const search = folded(form.search.value.trim());
  const hasFault = FAULTS[form.fault.value][1];
  const rank = ORDERS[form.order.value];
  const slice = form.slice.value;
  // Layout tables are outside the scores, so they show only when asked for.
  const inSlice = (table) => (slice ? table.slices.includes(+slice) : search || !table.layout);
  matches = listing.tables
    .filter((table) => inSlice(table) && hasFault(table))
    .filter((table) => sources[table.source].includes(search) || table.id.startsWith(search))
    .sort((a, b) => rank(a) - rank(b) || 0);
  list.replaceChildren();
  showMore();
}

function fillControls() {
  for (const [value, [label, hasFault]] of Object.entries(FAULTS)) {
    const count = listing.tables.filter((table) => !table.layout && hasFault(table)).length;
    form.fault.append(new Option(`${label} (${count.toLocaleString("en")})`, value));
  }
  form.order.append(...Object.keys(ORDERS).map((label) => new Option(label)));
  const slices = listing.slices.map(
    ([axis, value], index) => new Option(`${axis.replace("_", " ")}: ${value}`, index),
  );
  form.slice.append(...slices.sort((a, b) => a.text.localeCompare(b.text)));
}

function followLink({ fault, axis, value }) {
  const slice = listing.slices.findIndex((each) => each[0] === axis && each[1] === value);
  form.search.value = "";
  form.fault.value = fault in FAULTS ? fault : "";
  form.slice.value = slice < 0 ? "" : slice;
  refresh();
}

for (const time of document.querySelectorAll("time")) {
  // Swedish writes dates as ISO 8601 does; the zone is the reader's.
  time.textContent = new Date(time.dateTime).toLocaleString("sv").slice(0, 16);
}
for (const link of document.querySelectorAll("[data-fault], [data-axis]")) {
  link.onclick = () => followLink(link.dataset);
}
form.oninput = refresh;
form.onsubmit = (event) => event.preventDefault();
form.querySelector("button").onclick = () => followLink({});
more.onclick = showMore;
fillControls();
refresh();
