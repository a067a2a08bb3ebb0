// The report's data, and what all its views share. Text reaches the page only as text nodes.
const FAULTS_IN_SIGHT = 3;
const MOST_FAULTS_LISTED = 300;
const holder = document.getElementById("data");
const data = JSON.parse(holder.textContent);
const pictures = JSON.parse(document.getElementById("pictures").textContent);
const folder = holder.dataset.folder;
const linesById = new Map(data.lines.map((line) => [line.id, line]));
const items = {};
const loading = new Map();

// Each script in report_files/ calls this.
function receive(byKind) {
  for (const [kind, byId] of Object.entries(byKind)) {
    items[kind] ??= new Map();
    for (const [id, item] of Object.entries(byId)) items[kind].set(id, item);
  }
}
receive(data.items);

// A page on file:// may not fetch, but it may load a script.
function load(name) {
  if (!loading.has(name)) {
    const script = document.head.appendChild(element("script", { src: `${folder}/${name}` }));
    loading.set(name, new Promise((settle) => (script.onload = script.onerror = settle)));
  }
  return loading.get(name);
}

// Give `use` the item, or nothing if it is not to be had. One that is at hand is given at once, so
// that the page has its full height when Back restores the scroll position.
function withItem(line, kind, use) {
  const found = () => use(items[kind]?.get(line.id));
  const script = data.scripts[line.scripts?.[kind]];
  if (items[kind]?.has(line.id) || !script) found();
  else load(script).then(found);
}

function absenceView() {
  const remedy = "A report that is written with a higher --details holds more tables itself.";
  const cause = folder
    ? `Its details are in ${document.querySelector("#holdings code").textContent}, which did not come with this file or has since been replaced.`
    : "This report has only its scores.";
  return element("p", { className: "muted absent" }, `${cause} ${remedy}`);
}

function pictureOf(line) {
  const [, width, height] = line.picture.match(/(\d+)x(\d+)\./).map(Number);
  const original = folder && `${folder}/${line.picture}`;
  return { source: pictures[line.picture] ?? original, original, width, height };
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function badge(text, tone = "") {
  return element("span", { className: `badge ${tone}` }, text);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const wrong = ([right, all] = [0, 0]) => all - right;

function pane(className, label, content) {
  return element(
    "div",
    { className },
    element("div", { className: "label" }, label),
    element("div", { className: "scroll", tabIndex: 0 }, content),
  );
}

// The first few faults, and the others behind a line that counts them by name.
function whyView(faults, entry, nameOf) {
  const view = element("div", { className: "why" }, element("ul", {}, ...faults.slice(0, FAULTS_IN_SIGHT).map(entry)));
  const rest = faults.slice(FAULTS_IN_SIGHT);
  if (rest.length) {
    const counts = new Map();
    for (const name of rest.map(nameOf)) counts.set(name, (counts.get(name) ?? 0) + 1);
    const told = [...counts].map(([name, count]) => `${name} ${count}`).join(", ");
    const list = element("ul", {});
    const more = element("details", {}, element("summary", {}, `${rest.length} more: ${told}`), list);
    more.ontoggle = () => list.replaceChildren(...rest.slice(0, MOST_FAULTS_LISTED).map(entry));
    view.append(more);
  }
  return view;
}

// Scroll its pane, and not the page, so that it is in the middle.
function centre(view) {
  const scroller = view.closest(".scroll");
  const [inner, outer] = [view, scroller].map((each) => each.getBoundingClientRect());
  const offset = (start, size) => inner[start] - outer[start] - Math.max((outer[size] - inner[size]) / 2, 32);
  scroller.scrollBy(offset("left", "width"), offset("top", "height"));
}

function scrollTogether(panes) {
  const scrollers = [...panes.querySelectorAll(".scroll")];
  for (const moved of scrollers) {
    // Only the pane that the user is scrolling leads, or the panes would chase each other.
    moved.onwheel = moved.ontouchmove = () => (panes.leader = moved);
    moved.onscroll = () => {
      if (panes.leader !== moved) return;
      const share = moved.scrollTop / (moved.scrollHeight - moved.clientHeight || 1);
      for (const other of scrollers.filter((each) => each !== moved)) {
        other.scrollTo(moved.scrollLeft, share * (other.scrollHeight - other.clientHeight));
      }
    };
  }
}

// A picture on which `place` lays an element over a box in the image's pixels.
function pictureView(line, alt) {
  const { source, width, height } = pictureOf(line);
  const image = element("img", { src: source, alt });
  image.style.aspectRatio = width / height;
  const view = element("div", { className: "picture" }, image);
  view.style.setProperty("--width", `${width}px`);
  view.place = (over, [x0, y0, x1, y1]) => {
    const sides = [y0 / height, 1 - x1 / width, 1 - y1 / height, x0 / width];
    over.style.inset = sides.map((share) => `${100 * share}%`).join(" ");
    return view.appendChild(over);
  };
  return view;
}

function picturePane(className, label, line, picture) {
  const button = element("button", { type: "button", className: "enlarge" }, "Full size");
  button.onclick = () => {
    button.textContent = picture.closest(".panes, .drawings").classList.toggle("full") ? "Fit" : "Full size";
    // The page may hold only a small copy, so the stored picture takes its place if that loads.
    const { original } = pictureOf(line);
    if (original) element("img", { src: original, onload: () => (picture.firstChild.src = original) });
    const pointed = picture.querySelector(".pointed, .extra, .missed");
    if (pointed) centre(pointed);
  };
  const view = pane(className, label, picture);
  view.firstChild.append(button);
  return view;
}

// The view is all in the address, as in #tables?fault=worse&table=ID.
function viewAt(hash) {
  return Object.fromEntries(new URLSearchParams(hash.match(/^#tables\?(.*)/)?.[1]));
}

const currentView = () => viewAt(location.hash);

function addressOf(view) {
  const query = `${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  return query ? `#tables?${query}` : "#tables";
}

function linkTo(changes, text, properties = {}) {
  return element("a", { href: addressOf({ ...currentView(), ...changes }), ...properties }, text);
}
