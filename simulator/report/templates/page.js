"use strict";
// A row is a list of [text, sort key] cells. Names reach the page only through textContent.
const NAME = 0, ROLE = 1, SHAPE = 2, DTYPE = 3, DEVICE = 6;
const ROWS_AT_A_TIME = 50;
const rows = JSON.parse(document.getElementById("variable-rows").textContent).map((cells) => {
  const [, job, task] = cells[DEVICE][0].toLowerCase().match(/job:([^/]+).*task:(\d+)/) ?? [];
  const text = [NAME, ROLE, SHAPE, DTYPE, DEVICE].map((column) => cells[column][0]).join(" ");
  return { cells, job, task, text: text.toLowerCase() };
});
const jobs = new Set(rows.map((row) => row.job));
const table = document.getElementById("variables");
const box = table.parentElement;
const body = table.tBodies[0];
const filter = document.getElementById("filter");
const more = document.getElementById("more");
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });
const numbers = new Intl.NumberFormat();
let matching = rows;

// A row must pass a test for each word. "ps 2" and "task:2" name one task, and not also 20 to 29.
function testsOf(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const tests = [];
  while (words.length) {
    let word = words.shift();
    if ((jobs.has(word) || /^task:?$/.test(word)) && /^\d+$/.test(words[0])) {
      word = `${word.replace(":", "")}:${words.shift()}`;
    }
    const [, start, label, task] = word.match(/^(.*\/)?([^/:]+):(\d+)$/) ?? [];
    if (label === "task") {
      tests.push((row) => row.task === task && row.text.includes(start ?? ""));
    } else if (jobs.has(label) && !start) {
      tests.push((row) => row.task === task && row.job === label);
    } else {
      tests.push((row) => row.text.includes(word));
    }
  }
  return tests;
}

function showUpTo(count) {
  for (const { cells } of matching.slice(body.rows.length, count)) {
    const line = body.appendChild(document.createElement("tr"));
    for (const [text] of cells) line.insertCell().textContent = text;
  }
  const [shown, found, all] = [body.rows, matching, rows].map((each) => numbers.format(each.length));
  more.hidden = shown === found;
  document.getElementById("count").textContent =
    (filter.value.trim() ? `${found} of ${all} match` : `${all} in all`) +
    (more.hidden ? "" : `; the first ${shown} are shown`);
}

function showFromTheTop() {
  const tests = testsOf(filter.value);
  matching = rows.filter((row) => tests.every((test) => test(row)));
  body.replaceChildren();
  box.scrollTop = 0;
  showUpTo(ROWS_AT_A_TIME);
}

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const isNumber = rows[0].cells[column].length > 1;
    const order = heading.getAttribute("aria-sort");
    const descending = order ? order === "ascending" : isNumber;
    const compare = isNumber
      ? (a, b) => a.cells[column][1] - b.cells[column][1]
      : (a, b) => collator.compare(a.cells[column][0], b.cells[column][0]);
    rows.sort(descending ? (a, b) => compare(b, a) : compare);
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    showFromTheTop();
  });
});
filter.addEventListener("input", showFromTheTop);
more.addEventListener("click", () => showUpTo(Infinity));
box.addEventListener("scroll", () => {
  const isNearTheEnd = box.scrollTop + 2 * box.clientHeight > box.scrollHeight;
  if (isNearTheEnd) showUpTo(body.rows.length + ROWS_AT_A_TIME);
});
window.addEventListener("beforeprint", () => showUpTo(Infinity));
showFromTheTop();

// Not navigator.clipboard, which a page served over plain HTTP does not have.
for (const button of document.querySelectorAll("[data-copies]")) {
  const label = button.textContent;
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(document.getElementById(button.dataset.copies));
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it by hand";
    setTimeout(() => (button.textContent = label), 2000);
  });
}
