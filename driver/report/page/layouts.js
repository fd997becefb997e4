// The picture of which thread holds which element of a tile.

// The warp, lane and register of the element with that row-major number; of the first, if threads hold copies.
function holderOf(tile, number) {
  const holder = { warp: 0, lane: 0, register: 0, coordinates: [] };
  for (let axis = tile.shape.length - 1; axis >= 0; --axis) {
    let rest = number % tile.shape[axis];
    number = Math.floor(number / tile.shape[axis]);
    holder.coordinates.unshift(rest);
    for (const digit of tile.digits[axis]) {
      holder[digit.owner] += (rest % digit.extent) * digit.stride;
      rest = Math.floor(rest / digit.extent);
    }
  }
  holder.thread = holder.warp * 32 + holder.lane;
  return holder;
}

const holderColour = (holder) => colour(holder.warp, 88 - ((holder.lane * 5) % 8) * 4);

// Long rows are wrapped, and leading axes are stacked.
function gridOf(tile) {
  const size = tile.shape.reduce((a, b) => a * b, 1);
  const last = tile.shape.findLast((length) => length > 1) ?? 1;
  const columns = last > 512 || (last === size && last > 128) ? 128 : last;
  const rows = Math.ceil(size / columns);
  const cell = Math.max(1, Math.min(16, Math.floor(768 / columns), Math.floor(640 / rows)));
  return { size, columns, rows, cell, wraps: columns !== last };
}

function paint(canvas, tile, grid, chosen) {
  const context = canvas.getContext("2d");
  for (let number = 0; number < grid.size; ++number) {
    const holder = holderOf(tile, number);
    context.fillStyle = holder.thread === chosen.thread ? "#1d2330" : holderColour(holder);
    context.fillRect(number % grid.columns, Math.floor(number / grid.columns), 1, 1);
  }
}

// The threads' numbers in the block of 16 x 16 elements around one.
function detailOf(tile, grid, number) {
  const span = (position, length) => {
    const first = position - (position % 16);
    return Array.from({ length: Math.min(16, length - first) }, (_, i) => first + i);
  };
  const cell = (other) => {
    if (other >= grid.size) return null;
    const holder = holderOf(tile, other);
    const attributes = { style: `background: ${holderColour(holder)}`, class: other === number ? "chosen" : "" };
    return html("td", attributes, `${holder.thread}`);
  };
  const columns = span(number % grid.columns, grid.columns);
  return span(Math.floor(number / grid.columns), grid.rows).map((row) =>
    html("tr", {}, columns.map((column) => cell(row * grid.columns + column))),
  );
}

function showTile(tile) {
  const grid = gridOf(tile);
  const choose = (number) => {
    const holder = holderOf(tile, number);
    paint(canvas, tile, grid, holder);
    show("detail", detailOf(tile, grid, number));
    show("holder", `[${holder.coordinates.join(", ")}] is element ${holder.register} of thread ${holder.thread}`,
      ` (warp ${holder.warp}, lane ${holder.lane}), whose other elements are dark.`);
  };
  const canvas = html("canvas", {
    width: grid.columns,
    height: grid.rows,
    style: `width: ${grid.columns * grid.cell}px`,
    mousemove: (event) => {
      const at = (offset, shown, length) => Math.max(0, Math.min(length - 1, Math.floor((offset / shown) * length)));
      const row = at(event.offsetY, canvas.clientHeight, grid.rows);
      choose(Math.min(grid.size - 1, row * grid.columns + at(event.offsetX, canvas.clientWidth, grid.columns)));
    },
  });
  show(
    "tile",
    html("p", {}, placeLink(tile.location), " ", html("code", {}, tile.layout),
      `; each thread holds ${counted(tile.elements_per_thread, "element")}.`,
      grid.wraps && ` The picture wraps after ${grid.columns}.`),
    html("p", { id: "holder" }),
    html("div", { class: "pictures" }, canvas, html("table", { id: "detail" })),
  );
  choose(0);
}

function showLayouts(variant) {
  const size = (tile) => gridOf(tile).size;
  const tiles = variant.tiles.toSorted((a, b) => size(b) - size(a));
  if (tiles.length === 0) return show("layouts");
  const label = (tile) => `${tile.name || "(unnamed)"}: ${tile.type}, ${placeText(tile.location)}`;
  const choice = html("select", { change: () => showTile(tiles[choice.selectedIndex]) },
    tiles.map((tile) => html("option", {}, label(tile))));
  show(
    "layouts",
    html("h2", {}, "Which thread holds which element"),
    html("p", { class: "note" }, "Each warp has a hue. Threads count from the start of their role. Point at an element."),
    html("label", {}, "Tile ", choice),
    html("div", { id: "tile" }),
    table("Conversions", variant.conversions, {
      Line: (item) => placeLink(item.location),
      Through: (item) => item.buffer,
      From: (item) => html("code", {}, item.from),
      To: (item) => html("code", {}, item.to),
    }),
  );
  showTile(tiles[0]);
}
