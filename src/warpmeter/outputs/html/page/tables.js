// Sorting, filtering and details for the tables, which the page already holds as HTML.
"use strict";

const ROWS_AT_FIRST = 12;

function toggleDetails(row, open = row.getAttribute("aria-expanded") !== "true") {
  if (row.nextElementSibling?.classList.contains("opened")) row.nextElementSibling.remove();
  row.setAttribute("aria-expanded", open);
  if (!open) return;
  const opened = document.createElement("tr");
  opened.className = "opened";
  const cell = opened.insertCell();
  cell.colSpan = row.cells.length;
  cell.append(row.querySelector("template").content.cloneNode(true));
  disableFiles(opened);
  label(opened);
  row.after(opened);
}

function sortKey(cell) {
  if (cell.classList.contains("none")) return null;
  return cell.matches(".number, .share") ? Number(cell.dataset.value) : cell.textContent;
}

function activate(box) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const filter = box.querySelector("input");
  const more = box.querySelector(".more");
  const texts = new Map(
    rows.map((row) => {
      const cells = [...row.cells].map((c) => (c.matches(".name") && c.dataset.value) || c.textContent);
      return [row, [...cells, row.dataset.whose].join(" ").toLowerCase()];
    }),
  );
  let limit = ROWS_AT_FIRST;

  function refresh() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = rows.filter((row) => words.every((word) => texts.get(row).includes(word)));
    const shown = matching.slice(0, limit);
    body.replaceChildren(...shown);
    for (const row of body.querySelectorAll("[aria-expanded=true]")) toggleDetails(row, true);
    more.hidden = shown.length === matching.length;
    box.querySelector(".count").textContent =
      shown.length < rows.length ? `${shown.length} of ${rows.length} rows` : "";
  }

  function sort(heading) {
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : heading.matches(".number, .share");
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const collator = new Intl.Collator("en", { numeric: true });
    rows.sort((first, second) => {
      const [a, b] = [first, second].map((row) => sortKey(row.cells[heading.cellIndex]));
      if (a === null || b === null) return (a === null) - (b === null);
      return (typeof a === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
    });
    refresh();
  }

  function showAll() {
    limit = Infinity;
    refresh();
  }

  filter.addEventListener("input", refresh);
  more.addEventListener("click", showAll);
  for (const heading of box.querySelector("thead").rows[0].cells) {
    heading.addEventListener("click", () => sort(heading));
  }
  for (const row of rows.filter((one) => one.dataset.row)) {
    row.addEventListener("click", () => toggleDetails(row));
    row.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggleDetails(row);
    });
  }
  box.addEventListener("reveal", (event) => {
    const row = rows.find((one) => Number(one.dataset.row) === event.detail);
    if (!row.isConnected) {
      filter.value = "";
      showAll();
    }
    toggleDetails(row, true);
    row.scrollIntoView();
    row.focus({ preventScroll: true });
  });
  refresh();
}

// A narrow screen shows each value beside its heading.
function label(root) {
  for (const table of root.querySelectorAll(".table > .scroll > table")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    for (const cell of table.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex];
  }
}

label(document);
document.querySelectorAll("[data-sortable]").forEach(activate);
