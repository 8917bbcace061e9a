"use strict";

// The switch for task and metric.
const boards = [...document.querySelectorAll(".board")];
const [task, metric] = ["task", "metric"].map((id) => document.getElementById(id));

function offer(select, values) {
  const before = select.value;
  select.replaceChildren(...[...new Set(values)].map((value) => new Option(value, value)));
  if (values.includes(before)) select.value = before;
}

function showBoard() {
  const ofTask = boards.filter((board) => board.dataset.task === task.value);
  offer(metric, ofTask.map((board) => board.dataset.metric));
  const shown = ofTask.find((board) => board.dataset.metric === metric.value);
  for (const board of boards) board.hidden = board !== shown;
}

if (boards.length) {
  offer(task, boards.map((board) => board.dataset.task));
  task.onchange = metric.onchange = showBoard;
  showBoard();
  document.getElementById("switch").hidden = false;
}

// Sorting. Rows stay within their block, and those without a number come last.
function sortBy(heading) {
  const table = heading.closest("table");
  const column = heading.cellIndex;
  const ascending = heading.ariaSort
    ? heading.ariaSort === "descending"
    : column === 0 || heading.dataset.best === "lowest";
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";

  function compare(...bodies) {
    const [a, b] = bodies.map((body) => body.rows[0].cells[column]);
    const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
    const order = column ? x - y : a.textContent.localeCompare(b.textContent);
    return isNaN(order) ? isNaN(x) - isNaN(y) : ascending ? order : -order;
  }

  const blocks = [[]];
  for (const body of table.tBodies) {
    if (body.className === "block") blocks.push([body], []);
    else blocks.at(-1).push(body);
  }
  table.append(...blocks.flatMap((block) => block.sort(compare)));
}

// What produced an entry: first what its records share, then the rest of each.
const { facts, records } = JSON.parse(document.getElementById("provenance").textContent);

function factList(numbers) {
  const list = document.createElement("dl");
  for (const [name, value] of numbers.map((number) => facts[number])) {
    list.appendChild(document.createElement("dt")).textContent = name;
    list.appendChild(document.createElement("dd")).textContent = value;
  }
  return list;
}

function explain(button) {
  const own = button.dataset.records.split(" ").map((number) => records[number]);
  const shared = own[0].filter((fact) => own.every((record) => record.includes(fact)));
  const parts = [shared, ...own.map((record) => record.filter((fact) => !shared.includes(fact)))];
  const dialog = document.querySelector("dialog");
  dialog.lastElementChild.replaceChildren(...parts.filter((part) => part.length).map(factList));
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("table button");
  if (button?.dataset.records) explain(button);
  else if (button) sortBy(button.parentElement);
});
