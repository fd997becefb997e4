// Runs in the page of kernels.cu, uses it as a reader would, and leaves what it saw for test_page.py.

const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);

function pick(selector, text) {
  const select = document.querySelector(selector);
  select.selectedIndex = [...select.options].findIndex((option) => option.text.startsWith(text));
  select.dispatchEvent(new Event("change"));
}

function lanes() {
  const barOf = (bar) => ({ tip: bar.textContent.split("\n")[0], from: bar.x.baseVal.value, width: bar.width.baseVal.value });
  return Object.fromEntries(all(".lane").map((lane) => [lane.firstChild.textContent, [...lane.querySelectorAll("rect")].map(barOf)]));
}

function pointAt(row, column, side) {
  const canvas = document.querySelector("canvas"), { left, top, width } = canvas.getBoundingClientRect();
  const offset = (position) => 1 + ((position + 0.5) * (width - 2)) / side;
  canvas.dispatchEvent(new MouseEvent("mousemove", { clientX: left + offset(column), clientY: top + offset(row) }));
  return texts("#holder")[0];
}

const seen = { variants: texts("#variant option"), lanes: {} };
for (const name of seen.variants) {
  pick("#variant", name);
  seen.lanes[name] = lanes();
}
pick("#variant", "matmul: fast");
seen.source = texts("#source .line");
all("#source .line").find((line) => line.textContent.includes("the product")).click();
seen.marked_code = texts("#generated .marked");
all("#generated .line").find((line) => line.textContent.includes("tma_store(")).click();
seen.marked_source = texts("#source .marked");
seen.buffers = texts("#memory .buffer");
pick("#layouts select", "acc:");
seen.holder = pointAt(27, 13, 64);
seen.title = document.title;
seen.foreign = all("img, [src], [href]").length;
seen.requests = performance.getEntriesByType("resource").length;
document.documentElement.dataset.seen = btoa(encodeURIComponent(JSON.stringify(seen)));
