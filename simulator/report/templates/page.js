"use strict";
// A row is a list of [text, sort key] cells. Names reach the page only through textContent.
const rows = JSON.parse(document.getElementById("variable-rows").textContent);
const table = document.getElementById("variables");
const filter = document.getElementById("filter");
const more = document.getElementById("more");
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });
const ROWS_AT_A_TIME = 2000;
let limit = ROWS_AT_A_TIME;

function draw() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const matching = rows.filter((row) => {
    const line = row.map(([text]) => text).join(" ").toLowerCase();
    return words.every((word) => line.includes(word));
  });
  const body = document.createElement("tbody");
  for (const row of matching.slice(0, limit)) {
    const line = body.insertRow();
    for (const [text] of row) line.insertCell().textContent = text;
  }
  table.tBodies[0].replaceWith(body);
  more.hidden = matching.length <= limit;
  document.getElementById("count").textContent =
    `${body.rows.length.toLocaleString()} of ${rows.length.toLocaleString()} shown`;
}

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const isNumber = rows[0][column].length > 1;
    const order = heading.getAttribute("aria-sort");
    const descending = order ? order === "ascending" : isNumber;
    const compare = isNumber
      ? (a, b) => a[column][1] - b[column][1]
      : (a, b) => collator.compare(a[column][0], b[column][0]);
    rows.sort(descending ? (a, b) => compare(b, a) : compare);
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    draw();
  });
});
filter.addEventListener("input", draw);
more.addEventListener("click", () => {
  limit += ROWS_AT_A_TIME;
  draw();
});
draw();
