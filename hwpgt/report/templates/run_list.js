// The list of tables and the one that is open, both drawn from the address.
const PAGE_SIZE = 15;
const FILTERS = ["search", "fault", "slice", "order"];
const section = document.getElementById("tables");
const form = document.querySelector(".controls");
const list = document.getElementById("list");
const opened = document.getElementById("opened");

const share = ([right, all] = [0, 0]) => (all ? right / all : Infinity);
const numbersWith = (error) => [error, [`Numbers: ${error}`, (line) => line.errors?.[error]]];
// Only with the folder are all tables marked, and a count of some would mislead.
const marked = (...kinds) => (line) => folder && line.faults?.some((kind) => kinds.includes(kind));
const entitiesFrom = (words) => [`entities-${words}`, [`${WORDS[words]} that differ`, (line) => line.entities?.[words]?.wrong, words]];
// Each has its label, its test, and perhaps the tab that its cards show.
const FAULTS = new Map([
  ["", ["All tables", (line) => !line.whole]],
  ["worse", ["Worse than the baseline", (line) => line.worse]],
  ["numbers", ["Wrong numbers", (line) => wrong(line.numbers)]],
  ...["moved", "sign", "digits", "unit", "missing"].map(numbersWith),
  ["shifts", ["Shifted rows", (line) => line.shifts]],
  ["vertical", ["Vertical shifts", (line) => line.columnShifts]],
  ["spurious", ["Spurious numbers", (line) => line.spurious]],
  ["grid", ["Wrong structure", (line) => line.wrongGrid]],
  ["invented", ["Invented rows or columns", marked("invented_row", "invented_column")]],
  ["dropped", ["Dropped rows or columns", marked("dropped_row", "dropped_column")]],
  ["spans", ["Wrong spans", marked("span")]],
  ["missed", ["No prediction", (line) => line.status]],
  ["missed-on", ["Pages or PDFs with a missed table", (line) => line.missed]],
  ["extra", ["Extra tables", (line) => line.extra]],
  ...Object.keys(WORDS).map(entitiesFrom),
  ["perfect", ["All right", (line) => line.cells && !(line.wrongGrid || line.spurious || wrong(line.cells))]],
]);
// The lines come in the first order, and sorting is stable.
const ORDERS = new Map([
  ["", ["Worst first", (line, words) => -(line.entities?.[words]?.wrong ?? 0)]],
  ["numbers", ["Most wrong numbers", (line) => -wrong(line.numbers)]],
  ["numeric", ["Lowest numeric match", (line) => share(line.numbers)]],
  ["shifts", ["Most row shifts", (line) => -(line.shifts ?? 0)]],
  ["cells", ["Lowest cell match", (line) => share(line.cells)]],
  ["teds", ["Lowest TEDS", (line) => line.teds ?? Infinity]],
]);
const folded = (text) => text.normalize("NFC").toLowerCase();
const sources = data.sources.map(folded);
const sliceNames = data.slices.map((slice) => slice.join(":"));
const faultOf = (view) => FAULTS.get(view.fault) ?? FAULTS.get("");
let matches = [];
let drawn = {};

function matching(view) {
  const search = folded((view.search ?? "").trim());
  const [, hasFault, words] = faultOf(view);
  const [, rank] = ORDERS.get(view.order) ?? ORDERS.get("");
  const slice = sliceNames.indexOf(view.slice);
  // Layout tables are outside the scores, so they show only when asked for.
  const inSlice = (line) => (view.slice ? line.slices.includes(slice) : search || !line.unscored);
  return data.lines
    .filter((line) => inSlice(line) && (hasFault(line) || (!view.fault && line.id === search)))
    .filter((line) => sources[line.source].includes(search) || line.id.startsWith(search))
    .sort((a, b) => rank(a, words) - rank(b, words) || 0);
}

// A link to each step that leads somewhere, as [label, changes to the view].
function stepsView(steps) {
  return steps.map(([label, changes]) => (changes ? linkTo(changes, label) : element("span", { className: "muted" }, label)));
}

function showList(view) {
  const last = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  const page = Math.min(Math.max(1, parseInt(view.page) || 1), last);
  const shown = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  list.replaceChildren();
  shown.forEach((line) => showCard(list, line, faultOf(view)[2]));
  if (!shown.length) list.append(element("p", { className: "card muted" }, "No table matches."));
  const to = (other) => other !== page && other >= 1 && other <= last && { page: other > 1 && other, table: "", tab: "" };
  const steps = [["First", to(1)], ["Previous", to(page - 1)], [`Page ${page} of ${last}`], ["Next", to(page + 1)], ["Last", to(last)]];
  for (const pager of document.querySelectorAll(".pager")) pager.replaceChildren(...stepsView(last > 1 ? steps : []));
  document.getElementById("shown").value = `${matches.length.toLocaleString("en")} found`;
}

function showOpened(view) {
  if (!view.table) return opened.close();
  const line = linesById.get(view.table);
  const at = matches.indexOf(line);
  const to = (other) => at >= 0 && matches[other] && { table: matches[other].id, page: other >= PAGE_SIZE && 1 + Math.floor(other / PAGE_SIZE) };
  const steps = [["Previous", to(at - 1)], ...(at >= 0 ? [[`${at + 1} of ${matches.length}`]] : []), ["Next", to(at + 1)]];
  const close = linkTo({ table: "", tab: "" }, "Close", { className: "close" });
  opened.replaceChildren(element("nav", { className: "steps" }, ...stepsView(steps), close));
  if (!opened.open) opened.showModal();
  close.focus();
  if (!line) return opened.append(element("p", { className: "notice" }, `This report has no table ${view.table}.`));
  showCard(opened, line, view.tab);
  opened.append(element("p", { className: "muted" }, element("code", {}, data.sources[line.source])));
}

// Draw only what has changed, so that closing a table leaves the list as it was.
function draw(mayScroll) {
  const view = currentView();
  const key = (...names) => JSON.stringify(names.map((name) => view[name]));
  const now = { matches: key(...FILTERS), page: key(...FILTERS, "page"), list: key(...FILTERS, "page", "links", "differing") };
  if (now.matches !== drawn.matches) {
    matches = matching(view);
    for (const name of FILTERS) form[name].value = view[name] ?? "";
  }
  if (now.list !== drawn.list) showList(view);
  showOpened(view);
  // A step through the history has a state, and the browser then restores the scroll position.
  const isElsewhere = now.page !== drawn.page || section.getBoundingClientRect().top > innerHeight / 2;
  if (mayScroll && !history.state && isElsewhere && location.hash.startsWith("#tables")) section.scrollIntoView();
  history.replaceState(history.state ?? {}, "");
  document.querySelector(".masthead [data-list]").href = addressOf({ ...view, table: "", tab: "" });
  drawn = now;
}

function go(view, isTyping = false) {
  // A word is one step of the history, however many letters it has.
  const step = isTyping && history.state?.isTyping ? "replaceState" : "pushState";
  history[step]({ isTyping }, "", addressOf(view));
  draw(false);
}

function fillControls() {
  for (const [value, [label, hasFault]] of FAULTS) {
    const count = data.lines.filter((line) => !line.unscored && hasFault(line)).length;
    const option = new Option(`${label} (${count.toLocaleString("en")})`, value);
    form.fault.append(Object.assign(option, { hidden: !count }));
  }
  form.order.append(...[...ORDERS].map(([value, [label]]) => new Option(label, value)));
  const slices = data.slices.map(([axis, value], n) => new Option(`${axis.replace("_", " ")}: ${value}`, sliceNames[n]));
  slices.sort((a, b) => a.text.localeCompare(b.text)).forEach((option) => form.slice.append(option));
}

for (const time of document.querySelectorAll("time")) {
  // Swedish writes dates as ISO 8601 does; the zone is the reader's.
  time.textContent = new Date(time.dateTime).toLocaleString("sv").slice(0, 16);
}
form.oninput = ({ target }) => go(Object.fromEntries(new FormData(form)), target === form.search);
form.onsubmit = (event) => event.preventDefault();
opened.oncancel = (event) => {
  event.preventDefault();
  go({ ...currentView(), table: "", tab: "" });
};
// Following a link to the bare #tables would also scroll to the top of the list.
document.addEventListener("click", (event) => {
  const link = event.target.closest("#tables a, #opened a");
  if (!link || link.closest(".pager") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(viewAt(link.hash));
});
addEventListener("popstate", () => draw(true));
fillControls();
draw(true);
