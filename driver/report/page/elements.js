// Making elements. Text always goes in as text nodes, so nothing from a program is ever read as markup.
"use strict";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== false) node.append(child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(id, ...children) {
  const node = document.getElementById(id);
  node.replaceChildren();
  fill(node, {}, children);
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const placeText = (location) => (location ? `${location.file.split("/").pop()}:${location.line}` : "");
const colour = (index, lightness = 76) => `hsl(${(210 + index * 137.5) % 360} 62% ${lightness}%)`;

function placeLink(location) {
  return location && html("button", { class: "place", click: () => goTo(location) }, placeText(location));
}

// `columns` maps each heading to the function that gives its cell.
function table(heading, items, columns) {
  if (items.length === 0) return null;
  const used = Object.keys(columns).filter((name) => items.some((item) => (columns[name](item) ?? "") !== ""));
  const row = (tag, cell) => html("tr", {}, used.map((name) => html(tag, {}, cell(name))));
  return [
    heading && html("h3", {}, heading),
    html("table", {}, row("th", (name) => name), items.map((item) => row("td", (name) => columns[name](item)))),
  ];
}

// A box with a tooltip, and the first of `labels` that fits.
function box(x, y, width, height, attributes, tip, labels) {
  const label = labels.find((text) => text.length * 6.4 + 4 <= width);
  return [
    svg("rect", { x, y, width, height, ...attributes }, svg("title", {}, tip)),
    label ? svg("text", { x: x + width / 2, y: y + height / 2, "text-anchor": "middle" }, label) : null,
  ];
}
