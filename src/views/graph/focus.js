// Dims all but the box under the pointer, its arrows and their other ends.
const drawing = document.querySelector("svg");
const boxes = drawing.querySelectorAll("a");

function highlight(event) {
  drawing.querySelectorAll(".near").forEach((element) => element.classList.remove("near"));
  const id = event.target.closest("a")?.dataset.id;
  drawing.classList.toggle("focused", id !== undefined);
  if (id === undefined) return;
  boxes[id].classList.add("near");
  for (const arrow of drawing.querySelectorAll(`[data-from="${id}"], [data-to="${id}"]`)) {
    for (const element of [arrow, boxes[arrow.dataset.from], boxes[arrow.dataset.to]]) element.classList.add("near");
  }
}

for (const type of ["mouseover", "mouseleave", "focusin"]) drawing.addEventListener(type, highlight);
