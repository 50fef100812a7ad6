"use strict";
const byId = (id) => document.getElementById(id);
const { id: reviewId, items } = JSON.parse(byId("review").textContent);
const DOUBLE_TAP_MS = 400; // A mark that comes sooner after the last was made before its item could be read.
const undoable = []; // [position, the mark that was there, the mark that replaced it]
let rater, kind, storageKey;
let marks = {};
let position = 0;
let isStored = true;
let isDownloaded = true;
let pause; // A timer, while marks are ignored.
let notice = "";

// Another tab may have rated too, so every change starts from what is stored.
function load() {
  try {
    if (isStored) marks = JSON.parse(localStorage.getItem(storageKey)) ?? marks;
  } catch {
    isStored = false;
  }
}

function setMark(mark) {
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

function setPaused(isPaused) {
  clearTimeout(pause);
  pause = isPaused ? setTimeout(() => setPaused(false), DOUBLE_TAP_MS) : undefined;
  for (const mark of ["good", "bad"]) byId(mark).setAttribute("aria-disabled", isPaused);
}

// Takes in other tabs' marks, and leaves the item on show if one of them has rated it. Returns whether that happened.
function catchUp() {
  const { id } = items[position];
  const shown = marks[id];
  load();
  if (marks[id] === shown) return false;
  goToUnrated();
  setPaused(true);
  return true;
}

function rate(mark) {
  if (pause) return;
  if (catchUp()) {
    notice = "That item was rated in another tab, and keeps the mark that it got there.";
    return;
  }
  undoable.push([position, marks[items[position].id], mark]);
  setMark(mark);
  goToUnrated();
  setPaused(true);
}

function move(place) {
  position = place;
  setPaused(false);
}

function undo() {
  const [place, before, mine] = undoable.pop();
  move(place);
  load();
  if (marks[items[place].id] === mine) setMark(before);
  else notice = "This item was rated again in another tab, and keeps the mark that it got there.";
}

function download() {
  catchUp();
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
  const messages = [notice];
  if (isFinished) messages.push("Every item is rated. Download your ratings and send the file back.");
  else if (!isStored) messages.push("This browser cannot keep your ratings. Download them before you close the page.");
  byId("message").textContent = messages.join(" ").trim();
}

const actions = {
  good: () => rate("good"),
  bad: () => rate("bad"),
  previous: () => move(position - 1),
  next: () => move(position + 1),
  undo,
  download,
};
const shortcuts = { g: "good", b: "bad", arrowleft: "previous", arrowright: "next", u: "undo", d: "download" };

for (const [id, action] of Object.entries(actions)) {
  byId(id).addEventListener("click", (event) => {
    // `detail` counts a pointer's clicks. A button that it left focused would be pressed again by Space or Enter.
    if (event.detail) byId(id).blur();
    if (event.detail === 2 && (id === "good" || id === "bad")) return; // However slow, and also one on Start.
    notice = "";
    action();
    show();
  });
}

// On a layout without Latin letters, such as Russian or Greek, a key counts as the letter in its place on QWERTY.
function keyName(event) {
  const isOtherScript = /[^\p{ASCII}\p{Script=Latin}]/u.test(event.key);
  return (isOtherScript ? event.code.replace(/^Key/, "") : event.key).toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (byId("rating").hidden) return;
  // A key that is held down must not rate items unseen, and Enter would press the focused button at each repeat.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const id = shortcuts[keyName(event)];
  if (!id || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) byId(id).click();
});

window.addEventListener("storage", (event) => {
  if (event.key !== storageKey) return;
  catchUp();
  show();
});

byId("start").addEventListener("submit", (event) => {
  event.preventDefault();
  rater = byId("rater").value.trim().replace(/\s+/g, " ");
  kind = event.target.elements.kind.value;
  storageKey = JSON.stringify(["phrasemill", reviewId, kind, rater.toLowerCase()]);
  load();
  goToUnrated();
  setPaused(false);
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
