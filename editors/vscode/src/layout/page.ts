// Runs in the layout view. Pointing at a lane lights up its elements, and an element its lanes.

import { Drawing, Fragment } from "./model";

/** Beyond this many columns a cell is too small for a label. */
const MOST_LABELLED_COLUMNS = 32;
const MOST_LISTED = 16;

const drawing = JSON.parse(document.getElementById("drawing")?.textContent ?? "") as Drawing;
const threadCount = Math.max(...drawing.fragments.map(({ lanes }) => lanes.length));
/** For each thread, its button and then its cells. */
const parts = Array.from({ length: threadCount }, (): HTMLElement[] => []);
const selections = new WeakMap<EventTarget, () => [lit: HTMLElement[], text: string]>();

const product = (sizes: number[]) => sizes.reduce((a, b) => a * b, 1);

function add(parent: HTMLElement, tag: string, className: string, text = ""): HTMLElement {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { className, textContent: text }),
  );
}

function paint(element: HTMLElement, thread: number, isLabelled: boolean): void {
  const index = isLabelled ? thread : Math.floor(thread / drawing.lanesPerWarp) * 13 + (thread % 4);
  element.style.setProperty("--hue", String((index * 23) % 360));
}

function threadName(thread: number): string {
  const lane = `lane ${thread % drawing.lanesPerWarp}`;
  const warp = Math.floor(thread / drawing.lanesPerWarp);
  return threadCount > drawing.lanesPerWarp ? `warp ${warp} ${lane}` : lane;
}

function listed(items: string[]): string {
  const more = items.length > MOST_LISTED ? ` and ${items.length - MOST_LISTED} more` : "";
  return items.slice(0, MOST_LISTED).join(" ") + more;
}

function describeThread(thread: number): string {
  const held = drawing.fragments.map(({ name, lanes }) =>
    listed((lanes[thread] ?? []).map((element) => `${name}[${element.join(",")}]`)),
  );
  return `${threadName(thread)} holds\n${held.join("\n")}`;
}

function drawLanes(parent: HTMLElement): void {
  const lanes = add(parent, "div", "lanes");
  parts.forEach((own, thread) => {
    const button = add(lanes, "button", "lane", String(thread % drawing.lanesPerWarp));
    button.ariaLabel = threadName(thread);
    paint(button, thread, threadCount === drawing.lanesPerWarp);
    own.push(button);
    selections.set(button, () => [own, describeThread(thread)]);
  });
  lanes.classList.toggle("many", threadCount > 64);
}

/** Leading dimensions become rows, as many as keep the picture nearest to a square. */
function columnCount(shape: number[]): number {
  const choices = shape.slice(1).map((_, index) => product(shape.slice(index + 1)));
  const skew = (columns: number) => Math.abs(Math.log(columns ** 2 / product(shape)));
  // A single row is wrapped, or it would be a hair's breadth.
  return (
    choices.sort((a, b) => skew(a) - skew(b))[0] ?? Math.min(product(shape), MOST_LABELLED_COLUMNS)
  );
}

/** Blue below zero and red above it. What is not finite is black. */
function heatOf(values: string[]): (number: number) => string {
  const numbers = values.map(Number);
  const largest = numbers
    .filter(isFinite)
    .reduce((most, each) => Math.max(most, Math.abs(each)), 0);
  return (number) => {
    const value = numbers[number] ?? NaN;
    if (!isFinite(value)) return "black";
    return `hsl(${value < 0 ? 220 : 10} 85% 55% / ${Math.abs(value) / (largest || 1)})`;
  };
}

function coordinatesOf(number: number, shape: number[]): number[] {
  return shape.map((size, dim) => Math.floor(number / product(shape.slice(dim + 1))) % size);
}

function drawFragment(
  parent: HTMLElement,
  { name, caption, shape, lanes, values }: Fragment,
): void {
  const figure = add(parent, "figure", "");
  add(figure, "figcaption", "", name ? `${name}: ${caption}` : caption);
  const columns = columnCount(shape);
  const isLabelled = columns <= MOST_LABELLED_COLUMNS && !values;
  const grid = add(figure, "div", isLabelled ? "grid" : "grid dense");
  figure.style.setProperty("--columns", String(columns));

  const owners = Array.from(
    { length: product(shape) },
    (): { thread: number; register: number }[] => [],
  );
  lanes.forEach((elements, thread) => {
    elements.forEach((element, register) => {
      const number = element.reduce((sum, at, dim) => sum * (shape[dim] ?? 1) + at, 0);
      owners[number]?.push({ thread, register });
    });
  });
  const heat = values && heatOf(values);
  owners.forEach((places, number) => {
    const [first] = places;
    const label = first && isLabelled ? String(first.thread % drawing.lanesPerWarp) : "";
    const cell = add(grid, "div", "cell", label);
    if (heat) cell.style.setProperty("--heat", heat(number));
    else if (first) paint(cell, first.thread, threadCount === drawing.lanesPerWarp);
    else return;
    for (const { thread } of places) parts[thread]?.push(cell);
    const element = `${name}[${coordinatesOf(number, shape).join(",")}]${values ? ` = ${values[number] ?? ""}` : ""}`;
    const holders = places.map(
      ({ thread, register }) => `(${threadName(thread)}, element ${register})`,
    );
    selections.set(cell, () => [
      [cell, ...places.flatMap(({ thread }) => parts[thread] ?? [])],
      first ? `${element} is in\n${listed(holders)}` : element,
    ]);
  });
}

const header = add(document.body, "header", "");
add(header, "h2", "", drawing.title);
drawLanes(header);
const readout = add(header, "pre", "readout", "Point at a lane or at an element.");
readout.role = "status";
const figures = add(document.body, "main", "");
for (const fragment of drawing.fragments) drawFragment(figures, fragment);

let lit: HTMLElement[] = [];
for (const kind of ["pointerover", "focusin"])
  document.addEventListener(kind, ({ target }) => {
    const select = target && selections.get(target);
    if (!select) return;
    for (const element of lit) element.classList.remove("lit");
    [lit, readout.textContent] = select();
    for (const element of lit) element.classList.add("lit");
  });
