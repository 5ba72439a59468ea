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

// As in a config, a glob is of a whole name. A variable's glob also finds its pieces.
function globTest(word) {
  const parts = { "*": ".*", "?": ".", "[!": "[^" };
  const pattern = word.replace(/\*+/g, "*").replace(/\[!|[*?]|[.+^${}()|\\]/g, (s) => parts[s] ?? `\\${s}`);
  try {
    const glob = new RegExp(`^${pattern}(/part_\\d+)?(:0)?$`, "i");
    return (row) => [NAME, DEVICE].some((column) => glob.test(row.cells[column][0]));
  } catch {
    return () => false; // a bracket that is not closed yet
  }
}

// A row must pass a test for each word. "ps 2", "ps2" and "task:2" name one task, and not also 20 to 29.
function testsOf(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const tests = [];
  while (words.length) {
    let word = words.shift();
    if ((jobs.has(word) || /^task:?$/.test(word)) && /^\d+$/.test(words[0])) {
      word = `${word.replace(":", "")}:${words.shift()}`;
    }
    const [, start, label, task] = word.match(/^(.*\/)?([^/:]+?)[:_-]?(\d+)$/) ?? [];
    const isNamed = (row) => `/${row.cells[NAME][0].toLowerCase()}/`.includes(`/${word}/`);
    if (label === "task") {
      tests.push((row) => (row.task === task && row.text.includes(start ?? "")) || isNamed(row));
    } else if (jobs.has(label) && !start) {
      tests.push((row) => (row.task === task && row.job === label) || isNamed(row));
    } else {
      const matchesGlob = /[*?[]/.test(word) ? globTest(word) : () => false;
      tests.push((row) => row.text.includes(word) || matchesGlob(row));
    }
  }
  return tests;
}

function showUpTo(count) {
  for (const { cells } of matching.slice(body.rows.length, count)) {
    const line = body.appendChild(document.createElement("tr"));
    cells.forEach(([text], column) => {
      const cell = line.insertCell();
      cell.textContent = text;
      cell.dataset.heading = headings[column].textContent;
    });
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
// The page keeps the filter itself: a browser would put it back after Back, and tell no script.
filter.value = history.state ?? "";
filter.addEventListener("input", () => {
  showFromTheTop();
  history.replaceState(filter.value, "");
});
more.addEventListener("click", () => showUpTo(Infinity));
box.addEventListener("scroll", () => {
  const isNearTheEnd = box.scrollTop + 2 * box.clientHeight > box.scrollHeight;
  if (isNearTheEnd) showUpTo(body.rows.length + ROWS_AT_A_TIME);
});
window.addEventListener("beforeprint", () => {
  showUpTo(Infinity);
  document.querySelectorAll("details").forEach((each) => (each.open = true));
});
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
