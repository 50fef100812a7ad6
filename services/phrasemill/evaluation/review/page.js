"use strict";
const byId = (id) => document.getElementById(id);
const { id: reviewId, items } = JSON.parse(byId("review").textContent);
const undoable = []; // [position, the mark that was there]
let rater, kind, storageKey;
let marks = {};
let position = 0;
let isStored = true;
let isDownloaded = true;

// Another tab may have rated too, so every change starts from what is stored.
function load() {
  try {
    if (isStored) marks = JSON.parse(localStorage.getItem(storageKey)) ?? marks;
  } catch {
    isStored = false;
  }
}

function setMark(mark) {
  load();
  marks[items[position].id] = mark;
  isDownloaded = false;
  try {
    localStorage.setItem(storageKey, JSON.stringify(marks));
  } catch {
    isStored = false;
  }
}

function goToUnrated() {
  const later = items.findIndex((item, place) => place >= position && !marks[item.id]);
  const place = later >= 0 ? later : items.findIndex((item) => !marks[item.id]);
  if (place >= 0) position = place;
}

function rate(mark) {
  undoable.push([position, marks[items[position].id]]);
  setMark(mark);
  goToUnrated();
}

function undo() {
  if (!undoable.length) return;
  const [place, mark] = undoable.pop();
  position = place;
  setMark(mark);
}

function download() {
  load();
  // An apostrophe keeps a spreadsheet from running the name.
  const name = `"${rater.replace(/(^|;)(?=[\s"]*[=+@-])/g, "$1'").replaceAll('"', '""')}"`;
  const rows = items.filter((item) => marks[item.id]).map((item) => [item.id, marks[item.id], name, kind].join(","));
  const link = document.createElement("a");
  const sheet = ["\ufeffitem,rating,rater,rater_kind", ...rows, ""].join("\r\n");
  link.href = URL.createObjectURL(new Blob([sheet], { type: "text/csv" }));
  link.download = `ratings-${reviewId}-${rater.replace(/[^\p{L}\p{N}]+/gu, "-")}.csv`;
  link.click();
  isDownloaded = true;
}

function show() {
  const item = items[position];
  const rated = items.filter((each) => marks[each.id]).length;
  const isFinished = rated === items.length;
  byId("source").hidden = item.source === null;
  byId("source").textContent = item.source;
  byId("text").textContent = item.text;
  byId("position").textContent = `Item ${position + 1} of ${items.length}`;
  byId("count").textContent = `${rated} rated by ${rater}${kind === "model" ? " (model-labelled)" : ""}`;
  Object.assign(byId("progress"), { max: items.length, value: rated });
  for (const mark of ["good", "bad"]) byId(mark).setAttribute("aria-pressed", marks[item.id] === mark);
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === items.length - 1;
  byId("undo").disabled = !undoable.length;
  byId("download").disabled = !rated;
  byId("download").classList.toggle("primary", isFinished);
  byId("message").textContent = isFinished
    ? "Every item is rated. Download your ratings and send the file back."
    : isStored
      ? ""
      : "This browser cannot keep your ratings. Download them before you close the page.";
}

const actions = {
  good: () => rate("good"),
  bad: () => rate("bad"),
  previous: () => position--,
  next: () => position++,
  undo,
  download,
};
const shortcuts = { g: "good", b: "bad", arrowleft: "previous", arrowright: "next", u: "undo", d: "download" };

for (const [id, action] of Object.entries(actions)) {
  byId(id).addEventListener("click", () => {
    action();
    show();
  });
}

document.addEventListener("keydown", (event) => {
  if (byId("rating").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  const id = shortcuts[event.key.toLowerCase()];
  // A key that is held down must not rate items unseen.
  if (!id || (event.repeat && !event.key.startsWith("Arrow"))) return;
  event.preventDefault();
  byId(id).click();
});

byId("start").addEventListener("submit", (event) => {
  event.preventDefault();
  rater = byId("rater").value.trim();
  kind = event.target.elements.kind.value;
  storageKey = JSON.stringify(["phrasemill", reviewId, kind, rater.toLowerCase()]);
  load();
  goToUnrated();
  byId("start").hidden = true;
  byId("rating").hidden = false;
  show();
});

window.addEventListener("beforeunload", (event) => {
  if (!isStored && !isDownloaded) event.preventDefault();
});

if (navigator.webdriver) {
  const [person, model] = byId("start").elements.kind;
  person.disabled = model.checked = true;
  byId("automated").hidden = false;
}
